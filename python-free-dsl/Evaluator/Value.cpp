#include "Evaluator/Value.h"

#include "Evaluator/Modules.h"
#include "tile/Dialect/Tile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tile::dsl {

ArrayRef<int64_t> Tensor::shape() const { return ir::getShape(ir.getType()); }

Items::Items() : Items(std::vector<Value>()) {}
Items::Items(std::vector<Value> items) {
  static const std::shared_ptr empty(std::make_shared<const std::vector<Value>>());
  constexpr uint32_t maxDepth = 100;
  size_t total = 0;
  for (const Value &item : items) {
    total += weigh(item);
    for (const Items *part : getParts(item))
      depth = std::max(depth, part->depth + 1);
  }
  limitWeight(total);
  if (depth > maxDepth)
    complain("this nests values deeper than the limit of " + Twine(maxDepth));
  weight = total;
  values = empty;
  if (!items.empty())
    values = std::make_shared<std::vector<Value>>(std::move(items));
}

llvm::SmallVector<const Items *, 2> Items::getParts(const Value &value) {
  if (const auto *tuple = value.get<Tuple>())
    return {&tuple->items};
  if (const auto *dict = value.get<Dict>())
    return {&dict->keys, &dict->values};
  if (const auto *range = value.get<Range>())
    return {&range->bounds};
  if (const auto *function = value.get<Function>())
    return {&function->boundArguments};
  return {};
}

size_t Items::weigh(const Value &value) {
  const auto *text = value.get<std::string>();
  size_t total = 1 + (text ? text->size() : 0);
  for (const Items *part : getParts(value))
    total += part->weight;
  return total;
}

void Items::limitWeight(Integer weight) {
  constexpr size_t maxWeight = size_t{1} << 20;
  if (weight > Integer{maxWeight})
    complain("this holds more than the limit of " + Twine(maxWeight) +
             " values and characters in all");
}

bool Items::operator==(const Items &other) const {
  return values == other.values || *values == *other.values;
}

Value Value::of(ArrayRef<int64_t> integers) {
  std::vector<Value> items;
  for (int64_t integer : integers)
    items.emplace_back(Integer{integer});
  return of(std::move(items));
}

namespace {

std::string join(const Items &items) {
  return llvm::join(llvm::map_range(*items,
                                    [](const Value &item) {
                                      return item.is<std::string>()
                                                 ? toString(Constant(toText(item)))
                                                 : toText(item);
                                    }),
                    ", ");
}

struct Speller {
  std::string operator()(None) const { return "None"; }
  std::string operator()(Ellipsis) const { return "..."; }
  std::string operator()(bool value) const { return toString(Constant(value)); }
  std::string operator()(double value) const {
    return std::isfinite(value) ? toString(Constant(value)) : std::to_string(value);
  }
  std::string operator()(const std::string &value) const { return value; }
  std::string operator()(Integer value) const {
    return llvm::toString(
        llvm::APInt(128, {static_cast<uint64_t>(value), static_cast<uint64_t>(value >> 64)}), 10,
        /*Signed=*/true);
  }
  std::string operator()(const Type &type) const {
    std::string name(isFloat(type.dtype) ? nameOf(type.dtype) : infoOf(type.dtype).languageName);
    return (type.isPointer ? "pointer<" + name + ">" : name) +
           (type.shape.empty() ? "" : toText(type.shape));
  }
  std::string operator()(const Tensor &tensor) const {
    return (*this)(Type{tensor.type.dtype, tensor.type.isPointer, Shape(tensor.shape())});
  }
  std::string operator()(const Tuple &tuple) const {
    return "(" + join(tuple.items) + (tuple.items->size() == 1 ? ",)" : ")");
  }
  std::string operator()(const Dict &dict) const {
    return "dict(zip((" + join(dict.keys) + "), (" + join(dict.values) + ")))";
  }
  std::string operator()(const Range &range) const {
    return (range.kind == Range::Slice ? "slice(" : "range(") + join(range.bounds) + ")";
  }
  std::string operator()(const Function &function) const { return function.info->def->name.str(); }
  std::string operator()(const Module *module) const { return module->name; }
  std::string operator()(const Traced &) const {
    complain("a heuristic cannot make text of an argument");
  }
  std::string operator()(const Unknown &unknown) const { return unknown.name; }
};

} // namespace

std::string toText(const Value &value) {
  return std::visit(Speller(), static_cast<const Value::variant &>(value));
}

std::string toText(ArrayRef<int64_t> shape) {
  return "[" + llvm::join(llvm::map_range(shape, llvm::itostr), ", ") + "]";
}

std::string describe(const Value &value) {
  if (const auto *tensor = value.get<Tensor>())
    return tensor->shape().empty() ? "a run-time " + toText(tensor->type)
                                   : "a tile of " + toText(value);
  if (value.is<Traced>())
    return "an argument of the launch";
  if (value.is<std::string>())
    return "the string " + toString(Constant(toText(value)));
  const char *noun = value.is<Integer>()    ? "the integer "
                     : value.is<double>()   ? "the float "
                     : value.is<Type>()     ? "the type "
                     : value.is<Tuple>()    ? "the tuple "
                     : value.is<Function>() ? "the function "
                     : value.is<Module *>() ? "the module "
                                            : "";
  return noun + toText(value);
}

Value toCompileTime(const Value &value) {
  if (const auto *tuple = value.get<Tuple>()) {
    std::vector<Value> items;
    llvm::transform(*tuple->items, std::back_inserter(items), toCompileTime);
    return Tuple{std::move(items), tuple->kind};
  }
  const auto *tensor = value.get<Tensor>();
  mlir::TypedAttr constant =
      tensor && tensor->shape().empty() ? ir::getUniformConstant(tensor->ir) : nullptr;
  if (!constant)
    return value;
  if (auto real = llvm::dyn_cast<mlir::FloatAttr>(constant))
    return real.getValueAsDouble();
  llvm::APInt bits = llvm::cast<mlir::IntegerAttr>(constant).getValue();
  if (tensor->type.is(DType::Bool))
    return bits.isOne();
  return isSigned(tensor->type.dtype) ? Integer{bits.getSExtValue()} : Integer{bits.getZExtValue()};
}

std::optional<Integer> toInteger(const Value &value) {
  if (const auto *flag = value.get<bool>())
    return Integer{*flag};
  const auto *integer = value.get<Integer>();
  return integer ? std::optional(*integer) : std::nullopt;
}

std::optional<double> toDouble(const Value &value) {
  if (std::optional<Integer> integer = toInteger(value))
    return static_cast<double>(*integer);
  const auto *real = value.get<double>();
  return real ? std::optional(*real) : std::nullopt;
}

std::optional<Constant> toConstant(const Value &value) {
  if (value.is<None>())
    return None{};
  if (const auto *flag = value.get<bool>())
    return *flag;
  if (const auto *integer = value.get<Integer>()) {
    if (*integer == static_cast<int64_t>(*integer))
      return static_cast<int64_t>(*integer);
    if (*integer == static_cast<uint64_t>(*integer))
      return static_cast<uint64_t>(*integer);
  }
  if (const auto *real = value.get<double>())
    return *real;
  if (const auto *text = value.get<std::string>())
    return *text;
  if (const auto *type = value.get<Type>(); type && *type == Type{type->dtype})
    return type->dtype;
  return std::nullopt;
}

std::optional<Constant> toLaunchConstant(const Value &value) {
  const auto *tuple = value.get<Tuple>();
  if (!tuple)
    return toConstant(value);
  std::string text = "(";
  for (const Value &item : *tuple->items) {
    const std::optional<Constant> constant = toLaunchConstant(item);
    if (!constant)
      return std::nullopt;
    text += toString(*constant) + ", ";
  }
  return Expression{text + ")"};
}

} // namespace tile::dsl
