// `object.name`. Only the stored facts are here; methods and derived properties are in `stdlib/`.
#include "Evaluator/Evaluator.h"

namespace tile::dsl {

static std::optional<Value> findField(const Tensor &tensor, StringRef name) {
  if (name == "dtype")
    return tensor.type;
  if (name == "type")
    return Type{tensor.type.dtype, tensor.type.isPointer, Shape(tensor.shape())};
  if (name == "shape")
    return Value::of(tensor.shape());
  return std::nullopt;
}

static std::optional<Value> findField(const Type &type, StringRef name) {
  if (name == "scalar")
    return Type{type.dtype, type.isPointer};
  if (name == "element_ty" && (type.isPointer || !type.shape.empty()))
    return Type{type.dtype, type.isPointer && !type.shape.empty()};
  if (name == "shape" && !type.shape.empty())
    return Value::of(type.shape);
  if (name == "name")
    return toText(type);
  if (name == "primitive_bitwidth" && !type.isPointer)
    return Integer{bitsOf(type.dtype)};
  return std::nullopt;
}

bool isAttributeOfAnyValue(Program &program, StringRef name) {
  const Type tile{DType::F32, false, {1}};
  return llvm::is_contained({"dtype", "type", "value"}, name) || findField(tile, name) ||
         llvm::any_of(getLibrarySources(), [&](const auto &source) {
           return (source.first.starts_with("_methods.") || source.first == "triton.language") &&
                  program.lookUp(program.library(source.first), name);
         });
}

std::optional<Value> Evaluator::findMethod(const Value &object, StringRef module, StringRef name,
                                           Span site) {
  std::optional<Value> found = program.lookUp(program.library(module), name);
  const Function *function = found ? found->get<Function>() : nullptr;
  if (!function)
    return std::nullopt;
  Function method{function->info, std::vector{object}};
  return method.info->isProperty ? call(method, {}, site) : method;
}

std::optional<Value> Evaluator::findAttribute(const Value &object, StringRef name, Span site) {
  if (const auto *module = object.get<Module *>())
    return program.findMember(**module, name);
  if (const auto *unknown = object.get<Unknown>())
    return Unknown{unknown->name.empty() ? "" : unknown->name + "." + name.str(), unknown->reason};
  if (const auto *tensor = object.get<Tensor>()) {
    std::optional<Value> found = findField(*tensor, name);
    found = found ? found : findMethod(object, "_methods.tensor", name, site);
    return found ? found : findMethod(object, "triton.language", name, site);
  }

  std::optional<Value> found;
  if (const auto *type = object.get<Type>()) {
    found = findField(*type, name);
    found = found ? found : findMethod(object, "_methods.dtype", name, site);
  } else if (const auto *tuple = object.get<Tuple>()) {
    found = findMethod(object, "_methods." + tuple->kind, name, site);
  } else if (object.is<Traced>()) {
    found =
        name.starts_with("_") ? std::nullopt : findMethod(object, "_methods.traced", name, site);
    if (!found)
      complain("a heuristic cannot use '" + name + "' of an argument");
  } else if (object.is<Function>() && name == "__name__") {
    found = toText(object);
  } else if (object.is<std::string>() || object.is<Dict>() || object.isNumber()) {
    found = findMethod(object,
                       object.is<Dict>()   ? "_methods.dict"
                       : object.isNumber() ? "_methods.number"
                                           : "_methods.str",
                       name, site);
  }
  // A `tl.constexpr` is the value that it wraps.
  return !found && name == "value" ? object : found;
}

Value Evaluator::evaluateAttribute(const Expr &expr) {
  if (program.hasDefines() && !frame->module->isLibrary)
    if (std::optional<Value> defined = program.findDefine(dottedName(expr)))
      return *defined;
  const Value object = evaluate(*expr.operands[0]);
  if (object.is<Unknown>() || (object.is<Module *>() && !(*object.get<Module *>())->isLibrary))
    if (std::optional<Value> builtIn = program.lookUp(program.library("_flag_gems"), expr.text))
      return *builtIn;
  // A heuristic compares the type of a buffer with PyTorch's, and a constant asks for its limits.
  if (const auto *unknown = object.get<Unknown>(); unknown && unknown->name == "torch" && !rules) {
    const StringRef name = expr.text;
    if (const std::optional<DType> dtype = name == "float8_e4m3fn" ? DType::F8E4M3
                                           : name == "float8_e5m2" ? DType::F8E5M2
                                                                   : parseDType(name))
      return *dtype;
    if (std::optional<Value> function = program.lookUp(program.library("_torch"), name))
      return *function;
  }
  if (const auto *module = object.get<Module *>())
    return program.member(**module, expr.text);

  if (std::optional<Value> value = findAttribute(object, expr.text, expr.span))
    return *value;
  throw Complaint{describe(object) + " has no attribute '" + expr.text + "'",
                  /*needsHost=*/!frame->function};
}

} // namespace tile::dsl
