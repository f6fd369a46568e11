#include "Frontend.h"

#include "Decorators.h"
#include "Evaluator/Constants.h"
#include "Guard.h"
#include "tile/Dialect/KernelAttributes.h"
#include "tile/Support/Timer.h"

#include "llvm/ADT/DenseSet.h"

namespace tile::dsl {
namespace {

void collectDefinitions(const Block &block, std::vector<const FunctionDef *> &definitions) {
  for (const Stmt *stmt : block) {
    if (stmt->function)
      definitions.push_back(stmt->function);
    collectDefinitions(stmt->body, definitions);
    collectDefinitions(stmt->otherwise, definitions);
  }
}

Value findDefinition(Program &program, StringRef name) {
  Module &module = program.main();
  const std::string &path = module.tree->file->path();
  const std::optional<Value> value = program.lookUp(module, name);
  if (!value && module.tree->firstError)
    throw EvaluationError::of(*module.tree->firstError);
  if (!value)
    throw Error("'" + path + "' has no kernel named '" + name.str() + "'");
  requireKnown(*value);
  if (!value->is<Function>())
    throw Error("'" + name.str() + "' in '" + path + "' is " + dsl::describe(*value) +
                ", not a kernel");
  return *value;
}

std::shared_ptr<const FunctionInfo> findKernel(Program &program, StringRef name) {
  const Value value = findDefinition(program, name);
  const auto *function = value.get<Function>();
  const FunctionInfo &info = *function->info;
  auto refuse = [&](Span span, const Twine &why) {
    throw EvaluationError{("'" + name + "' " + why).str(), {span}};
  };
  if (info.kind != FunctionInfo::Jit)
    refuse(info.def->nameSpan, "is not a kernel, since it has no @triton.jit");
  if (info.pointwise)
    refuse(info.def->nameSpan,
           "is a pointwise_dynamic function, which is called on tensors and has no grid");
  for (const ParameterDef &parameter : info.def->parameters)
    if (parameter.kind > ParameterDef::KeywordOnly)
      refuse(parameter.span, "cannot be launched with a variable number of arguments");
  return function->info;
}

/// Nothing for an annotation that only host code understands.
std::optional<Value> evaluateAnnotation(Program &program, const FunctionInfo &kernel,
                                        const ParameterDef &parameter) {
  try {
    if (parameter.annotation)
      return Evaluator(program, *kernel.module).evaluate(*parameter.annotation);
  } catch (const EvaluationError &) { // NOLINT(bugprone-empty-catch): it is for the host's eyes.
  }
  return std::nullopt;
}

std::optional<ParameterType> getDeclaredType(const std::optional<Value> &annotation) {
  if (annotation && annotation->is<Function>() && toText(*annotation) == "float")
    return ParameterType::pythonFloat();
  const Type *type = annotation ? annotation->get<Type>() : nullptr;
  if (!type)
    return std::nullopt;
  // A narrow float is passed as a double and rounded in the kernel.
  return type->isFloat() && bitsOf(type->dtype) < 32 ? ParameterType::pythonFloat()
                                                     : ParameterType{type->dtype, type->isPointer};
}

Value toValue(Program &program, const Constant &constant) {
  return std::visit(
      [&]<typename T>(const T &value) -> Value {
        if constexpr (std::same_as<T, Expression>)
          return Evaluator::forCommandLine(program).evaluateKnown(
              program.parseExpression(value.text, "'" + value.text + "'"));
        else if constexpr (std::same_as<T, int64_t> || std::same_as<T, uint64_t>)
          return Integer{value};
        else
          return value;
      },
      constant);
}

class KernelEmitter {
public:
  KernelEmitter(Program &program, mlir::MLIRContext &context, const KernelSource &source)
      : program(program), source(source), info(findKernel(program, source.name)),
        b(locate(context, info->def->nameSpan), &context), rules(b) {}

  mlir::OwningOpRef<mlir::ModuleOp> emit(const Signature &signature) {
    mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(b.getLoc());
    ir::setInteger(*module, ir::attr::version, ir::formatVersion);
    b.setInsertionPointToEnd(module->getBody());
    mlir::func::FuncOp kernel = declare(signature);
    b.setInsertionPointToEnd(kernel.addEntryBlock());

    std::vector<Value> arguments;
    unsigned next = 0;
    for (auto [i, binding] : llvm::enumerate(signature.bindings)) {
      const auto *type = std::get_if<ParameterType>(&binding);
      if (type)
        ir::describeArgument(kernel, next, source.parameterNames[i], *type);
      arguments.push_back(applyAnnotation(i, type ? receive(kernel.getArgument(next++), *type)
                                                  : fix(i, std::get<Constant>(binding))));
    }
    Evaluator(program, *info->module, endOfFile, &rules).run(*info, arguments);
    mlir::func::ReturnOp::create(b, kernel.getLoc());
    return module;
  }

private:
  static mlir::Location locate(mlir::MLIRContext &context, Span span) {
    const auto [line, column] = span.file->locate(span.begin);
    return mlir::FileLineColLoc::get(&context, span.file->path(), line, column);
  }

  mlir::func::FuncOp declare(const Signature &signature) {
    llvm::SmallVector<mlir::Type> types;
    mlir::NamedAttrList constants;
    for (auto [name, binding] : llvm::zip(source.parameterNames, signature.bindings)) {
      if (const auto *type = std::get_if<ParameterType>(&binding))
        types.push_back(ir::toIrType(b.getContext(), *type));
      else
        constants.set(name, b.getStringAttr(toString(std::get<Constant>(binding))));
    }
    auto kernel = mlir::func::FuncOp::create(b, source.name, b.getFunctionType(types, {}));
    if (!constants.empty()) {
      kernel->setAttr(ir::attr::parameters,
                      b.getStrArrayAttr(llvm::to_vector_of<StringRef>(source.parameterNames)));
      kernel->setAttr(ir::attr::constants, constants.getDictionary(b.getContext()));
    }
    ir::setOptions(kernel, signature.options);
    return kernel;
  }

  Value receive(mlir::Value argument, ParameterType type) {
    if (type.isPythonFloat)
      return Tensor{b.convertFloat(argument, b.getF32Type()), {DType::F32}, argument};
    return Tensor{argument, {type.dtype, type.isPointer}};
  }

  /// A number that is fixed for a run-time parameter has the type that it would have if passed.
  Value fix(size_t index, const Constant &constant) {
    Value value = toValue(program, constant);
    if (source.parameters[index].isConstexpr || !value.isNumber())
      return value;
    if (value.is<double>() ||
        (source.parameters[index].type && isFloat(source.parameters[index].type->dtype)))
      return receive(rules.convert(value, {DType::F64}).ir, ParameterType::pythonFloat());
    const Type natural = Semantics::typeOf(value);
    return rules.convert(value, natural.is(DType::U32) ? Type{DType::I64} : natural);
  }

  Value applyAnnotation(size_t index, const Value &value) {
    const std::optional<Value> annotation =
        value.is<Tensor>() ? evaluateAnnotation(program, *info, info->def->parameters[index])
                           : std::nullopt;
    const Type *type = annotation ? annotation->get<Type>() : nullptr;
    return type ? Tensor{rules.convert(value, *type).ir, *type} : value;
  }

  Program &program;
  const KernelSource &source;
  std::shared_ptr<const FunctionInfo> info;
  ir::Builder b;
  Semantics rules;
};

} // namespace

Frontend::Frontend(std::unique_ptr<SourceFile> file, SourceOptions options) {
  const Timer timer{options.timer};
  guarded([&] {
    timer.time("parse",
               [&] { program = std::make_unique<Program>(std::move(file), std::move(options)); });
    timer.time("read imports", [&] { program->readReachableFiles(); });
  });
}

Frontend::~Frontend() = default;

Value Frontend::findDefinition(StringRef name) { return dsl::findDefinition(*program, name); }

std::vector<const FunctionDef *> Frontend::findDecorated() const {
  std::vector<const FunctionDef *> definitions;
  collectDefinitions(program->main().tree->body, definitions);
  llvm::DenseSet<std::pair<StringRef, unsigned>> seen;
  std::erase_if(definitions, [&](const FunctionDef *def) {
    return def->decorators.empty() || !seen.insert({def->name, def->returnsValue}).second;
  });
  return definitions;
}

bool Frontend::isKernel(const FunctionDef &def, const Value &value) const {
  return !def.returnsValue &&
         (value.is<Unknown>() ||
          (value.is<Function>() && value.get<Function>()->info->kind == FunctionInfo::Jit)) &&
         !program->main().tree->called.contains(def.name);
}

std::vector<std::string> Frontend::findKernels() {
  return guarded([&] {
    Module &module = program->main();
    std::vector<std::string> names;
    for (const FunctionDef *def : findDecorated())
      if (const std::optional<Value> value =
              def->returnsValue ? std::nullopt : program->lookUp(module, def->name);
          value && isKernel(*def, *value))
        names.push_back(def->name.str());
    if (names.empty() && module.tree->firstError)
      throw EvaluationError::of(*module.tree->firstError);
    return names;
  });
}

std::vector<std::string> Frontend::findPointwise() {
  return guarded([&] {
    std::vector<std::string> names;
    for (const FunctionDef *def : findDecorated())
      if (def->returnsValue && dsl::isPointwise(program->lookUp(program->main(), def->name)))
        names.push_back(def->name.str());
    return names;
  });
}

bool Frontend::isPointwise(StringRef name) {
  return guarded([&] { return dsl::isPointwise(program->lookUp(program->main(), name)); });
}

void Frontend::describe(KernelSource &kernel) {
  guarded([&] {
    const std::shared_ptr<const FunctionInfo> info = findKernel(*program, kernel.name);
    for (const ParameterDef &def : info->def->parameters) {
      Parameter parameter{.isConstexpr =
                              isConstexprAnnotation(*program, *info->module, def.annotation),
                          .type = getDeclaredType(evaluateAnnotation(*program, *info, def)),
                          .specialize = !llvm::is_contained(info->doNotSpecialize, def.name)};
      try {
        if (def.defaultValue) {
          const Value value =
              Evaluator(*program, *info->module, info->def->begin).evaluateKnown(*def.defaultValue);
          parameter.defaultValue =
              toConstant(value).value_or(Expression{def.defaultValue->span.text().str()});
        }
      } catch (const EvaluationError &error) {
        // The caller can still pass the argument.
        if (!error.needsHost)
          throw;
      }
      kernel.parameterNames.push_back(def.name.str());
      kernel.parameters.push_back(std::move(parameter));
    }
    kernel.decorators = readDecorators(*program, *info);
  });
}

mlir::OwningOpRef<mlir::ModuleOp>
Frontend::emit(mlir::MLIRContext &context, const KernelSource &kernel, const Signature &signature) {
  return guarded([&] { return KernelEmitter(*program, context, kernel).emit(signature); });
}

Constant Frontend::evaluateConstant(StringRef text, StringRef role) {
  return guarded([&] {
    const Value value =
        Evaluator::forCommandLine(*program).evaluateKnown(program->parseExpression(text, role));
    if (value.is<Integer>() && !toConstant(value))
      complain(role + " does not fit in 64 bits");
    return toConstant(value).value_or(Expression{text.str()});
  });
}

Grid Frontend::evaluateGrid(StringRef text, const Meta &meta) {
  return guarded([&] {
    Evaluator evaluator = Evaluator::forCommandLine(*program);
    for (auto [i, name] : llvm::enumerate(meta.names())) {
      const Argument &argument = meta.argument(i);
      evaluator.setVariable(name, argument.isMemory() ? Unknown{"", "the grid cannot use '" + name +
                                                                        "', which is a buffer"}
                                                      : toValue(*program, argument.toConstant()));
    }
    const Value value = evaluator.evaluateKnown(program->parseExpression(text, "the grid"));
    const std::vector<Value> axes = value.is<Tuple>() ? iterate(value) : std::vector{value};
    Grid grid(1);
    if (axes.empty() || axes.size() > grid.extents.size())
      complain("the grid has " + Twine(axes.size()) + " axes; it must have 1 to 3");
    for (auto [axis, extent] : llvm::zip(axes, grid.extents)) {
      requireKnown(axis);
      const std::optional<Integer> programs = toInteger(axis);
      if (!programs || *programs != static_cast<int64_t>(*programs))
        complain("each axis of the grid must be an integer from 0 to 2147483647, but one is " +
                 dsl::describe(axis));
      extent = static_cast<int64_t>(*programs);
    }
    return grid;
  });
}

std::string Frontend::fingerprint() {
  return guarded([&] { return program->fingerprint(); });
}
uint64_t Frontend::countMessages() {
  return guarded([&] { return program->messages; });
}
void Frontend::log(const std::string &message) {
  guarded([&] { program->log(message); });
}

const SourceFile *Frontend::findFile(StringRef path) {
  return guarded([&] { return program->findFile(path); });
}

} // namespace tile::dsl
