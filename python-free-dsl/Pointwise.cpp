// Reads `@pointwise_dynamic` and `register_complex`, and lends scalar functions to other programs.
#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"
#include "Frontend.h"
#include "Guard.h"
#include "HostCall.h"

#include "llvm/ADT/StringExtras.h"

namespace tile::dsl {
namespace {

using Info = std::shared_ptr<const FunctionInfo>;

int64_t toCount(const Value &value) {
  const std::optional<Integer> count = toInteger(value);
  if (!count || *count < 0 || *count > INT64_MAX)
    complain("expected an integer that is not negative, but this is " + describe(value));
  return static_cast<int64_t>(*count);
}

PointwiseSchema::Output readPromotion(const Value &entry) {
  // As in FlagGems, the positions may have parentheses of their own.
  std::vector<Value> items;
  for (const Value &item : iterate(entry))
    llvm::append_range(items, item.is<Tuple>() ? iterate(item) : std::vector{item});
  const size_t method = llvm::find(promotionNames, items.empty() ? "" : toText(items.back())) -
                        promotionNames.begin();
  if (method == promotionNames.size())
    complain("a promotion must end in one of " + llvm::join(promotionNames, ", ") +
             ", but one is " + toText(entry));
  PointwiseSchema::Output output{{}, static_cast<Promotion>(method)};
  for (const Value &position : llvm::drop_end(items))
    output.operands.push_back(std::min<int64_t>(toCount(position), UINT32_MAX));
  return output;
}

PointwiseSchema::Number readNumberType(const Value &type) {
  using enum PointwiseSchema::Number;
  const std::string name = type.is<Function>() ? toText(type) : "";
  if (!type.is<None>() && !llvm::is_contained({"bool", "int", "float"}, name))
    complain("'dtypes' may hold None, bool, int and float, but has " + describe(type));
  return name == "bool" ? Bool : name == "int" ? Int : name == "float" ? Float : Any;
}

PointwiseSchema readSchema(Program &program, const FunctionInfo &function, HostCall &decorator) {
  PointwiseSchema schema;
  decorator.read("promotion_methods", [&](const Value &list) {
    llvm::transform(iterate(list), std::back_inserter(schema.outputs), readPromotion);
  });
  decorator.read("dtypes", [&](const Value &list) {
    llvm::transform(iterate(list), std::back_inserter(schema.dtypes), readNumberType);
  });
  decorator.read("is_tensor", [&](const Value &list) {
    for (const Value &item : iterate(list))
      schema.isTensor.push_back(item.is<None>() ? std::nullopt : std::optional(isTruthy(item)));
  });
  auto requireCount = [&](StringRef name, size_t count, StringRef what) {
    decorator.read(name, [&](const Value &given) {
      if (toCount(given) != static_cast<int64_t>(count))
        complain(name + " is " + toText(given) + ", but there are " + Twine(count) + " " + what);
    });
  };
  requireCount("num_inputs", function.def->parameters.size(), "parameters");
  requireCount("num_outputs", schema.outputs.size(), "promotion methods");
  try {
    decorator.read("config", [&](const Value &config) {
      const std::vector<Value> limits = iterate(config);
      if (limits.size() != 3)
        complain("'config' must be a CodeGenConfig, but is " + describe(config));
      schema.limits = {toCount(limits[0]), toCount(limits[1]), toCount(limits[2])};
    });
  } catch (const EvaluationError &error) {
    // Limits change no result.
    if (!error.needsHost)
      throw;
    program.warnOnce(
        formatDiagnostic("warning", "ignoring the config: " + error.message, error.chain));
  }
  return schema;
}

/// The last top-level `NAME.register_complex(...)`, or null.
const Expr *findRegistration(const Block &block, StringRef name) {
  for (const Stmt *stmt : llvm::reverse(block)) {
    if (stmt->kind == Stmt::Expression && stmt->value->kind == Expr::Call &&
        dottedName(*stmt->value->operands[0]) == name.str() + ".register_complex")
      return stmt->value;
    if (const Expr *inner = findRegistration(stmt->body, name))
      return inner;
  }
  return nullptr;
}

Info toScalarFunction(const Value &value) {
  requireKnown(value);
  const auto *function = value.get<Function>();
  if (!function || function->info->kind != FunctionInfo::Jit)
    complain("expected a @triton.jit function, but this is " + describe(value));
  for (const ParameterDef &parameter : function->info->def->parameters)
    if (parameter.kind != ParameterDef::Plain)
      throw EvaluationError{"a pointwise function takes its inputs by position", {parameter.span}};
  return function->info;
}

class PointwiseReader {
public:
  PointwiseReader(Program &program, const Frontend::MakeFunction &make)
      : program(program), make(make) {}

  Pointwise declare(const Info &info, PointwiseSchema schema) {
    const std::shared_ptr<ScalarFunction> function = make(info);
    function->name = info->def->name;
    for (const ParameterDef &parameter : info->def->parameters) {
      function->parameterNames.push_back(parameter.name.str());
      function->isConstexpr.push_back(
          isConstexprAnnotation(program, *info->module, parameter.annotation));
    }
    return {function, std::move(schema)};
  }

  Pointwise read(const Info &info) {
    Pointwise real = readDecorator(info);
    const Expr *call = findRegistration(info->module->tree->body, info->def->name);
    if (!call)
      return real;
    HostCall registration(program, *info->module, *call,
                          {"mode", "cross_kernel", "tensorize_scalars", "fallback_target"});
    const std::string mode = registration.nameOf("mode");
    if (mode == "NONE")
      return real;
    if (mode != "ELEMENTWISE" && mode != "CROSS")
      registration.fail("the mode must be ComplexMode.NONE, ELEMENTWISE or CROSS");

    bool tensorizes = false;
    Info target, cross;
    registration.read("tensorize_scalars", [&](const Value &flag) { tensorizes = isTruthy(flag); });
    registration.read("fallback_target", [&](const Value &f) { target = toScalarFunction(f); });
    registration.read("cross_kernel", [&](const Value &f) { cross = toScalarFunction(f); });
    if (tensorizes && target && llvm::is_contained(visiting, target->def))
      registration.fail("the fallback targets form a cycle");
    visiting.push_back(info->def);
    return blaming(registration, [&] {
      if (tensorizes && target)
        return real.withComplexFallback(read(target));
      if (mode == "CROSS" && !cross)
        registration.fail("ComplexMode.CROSS needs a cross_kernel");
      return mode == "CROSS" ? real.withComplexCross(readDecorator(cross))
                             : real.withComplexElementwise();
    });
  }

private:
  Pointwise readDecorator(const Info &info) {
    if (!info->pointwise)
      throw EvaluationError{"'" + info->def->name.str() + "' has no @pointwise_dynamic",
                            {info->def->nameSpan}};
    HostCall decorator(
        program, *info->module, *info->pointwise,
        {"num_inputs", "is_tensor", "dtypes", "num_outputs", "promotion_methods", "config"});
    return blaming(decorator, [&] { return declare(info, readSchema(program, *info, decorator)); });
  }

  /// Gives what `Pointwise` refuses the position of the call.
  static Pointwise blaming(const HostCall &call, llvm::function_ref<Pointwise()> action) {
    try {
      return action();
    } catch (const Error &error) {
      call.fail(error.what());
    }
  }

  Program &program;
  const Frontend::MakeFunction &make;
  std::vector<const FunctionDef *> visiting;
};

/// Keeps a multiply in one function from being contracted with an add in the next.
Value fence(ir::Builder &b, Tensor result) {
  for (mlir::Value *value : {&result.ir, &result.unrounded})
    if (*value)
      *value = ir::HintOp::create(b, *value, nullptr, nullptr, nullptr);
  return result;
}

} // namespace

Pointwise Frontend::readPointwise(StringRef name, std::optional<PointwiseSchema> schema,
                                  const MakeFunction &make) {
  return guarded([&] {
    const Info info = toScalarFunction(findDefinition(name));
    PointwiseReader reader(*program, make);
    return schema ? reader.declare(info, std::move(*schema)) : reader.read(info);
  });
}

void Frontend::provide(StringRef name, Frontend &owner, const Info &function) {
  auto apply = [&owner, function](BuiltinCall &call) {
    return owner.guarded([&] {
      const std::vector<Value> given = iterate(call["arguments"]);
      Semantics &rules = call.rules();
      const Value returned =
          Evaluator(*owner.program, *function->module, endOfFile, &rules).run(*function, given);
      std::vector<Value> results = returned.is<Tuple>() ? iterate(returned) : std::vector{returned};
      auto isResult = [&](const Value &one) {
        const auto *tile = one.get<Tensor>();
        return one.isNumber() ||
               (tile && !tile->type.isPointer &&
                (tile->shape().empty() || Value::of(tile->shape()) == call["shape"]));
      };
      if (call["count"] != Value(Integer{results.size()}) || !llvm::all_of(results, isResult))
        throw EvaluationError{"'" + function->def->name.str() + "' must return " +
                                  toText(call["count"]) + " tile(s) like its inputs, but returns " +
                                  dsl::describe(returned),
                              {function->def->nameSpan}};
      for (Value &result : results)
        result = fence(rules.b, rules.toTensor(result));
      return Value::of(std::move(results));
    });
  };
  Module &library = program->library("_pointwise");
  FunctionInfo foreign = *program->member(library, "_foreign").get<Function>()->info;
  foreign.builtin = apply;
  program->provided[name] = Function{std::make_shared<FunctionInfo>(std::move(foreign))};
  program->provided["_pointwise"] = &library;
}

} // namespace tile::dsl
