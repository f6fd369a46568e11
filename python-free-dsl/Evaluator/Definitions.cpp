// What `def` and `lambda` make. Decorators are recognised, not run.
#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"

namespace tile::dsl {

std::string resolveName(Program &program, Module &module, uint32_t before, const Expr &expr) {
  std::string name = dottedName(expr);
  try {
    const Value value = Evaluator(program, module, before).evaluate(expr);
    name = value.is<Function>() || value.is<Unknown>() ? toText(value) : name;
  } catch (const EvaluationError &) { // NOLINT(bugprone-empty-catch): the spelling is all there is.
  }
  // Other compilers have a `jit` too.
  if (llvm::is_contained({"cupyx", "cutlass", "jax", "numba"}, StringRef(name).split('.').first))
    return name;
  return name.substr(name.rfind('.') + 1);
}

bool isConstexprAnnotation(Program &program, Module &module, const Expr *annotation) {
  if (!annotation)
    return false;
  if (annotation->span.text().contains("constexpr"))
    return true;
  return annotation->kind == Expr::Name &&
         resolveName(program, module, endOfFile, *annotation) == "constexpr";
}

static void readJitOptions(Evaluator &evaluator, const Expr &call, FunctionInfo &info) {
  for (const Expr *argument : llvm::drop_begin(call.operands)) {
    if (argument->kind != Expr::Keyword ||
        !StringRef(argument->text).starts_with("do_not_specialize"))
      continue;
    // The list only saves compiles, so one that needs host code is passed over.
    try {
      const Value list = evaluator.evaluate(*argument->operands[0]);
      for (const Value &item : list.is<Tuple>() ? iterate(list) : std::vector<Value>()) {
        const auto *position = item.get<Integer>();
        const bool isPosition =
            position && *position >= 0 && *position < Integer{info.def->parameters.size()};
        info.doNotSpecialize.push_back(
            isPosition ? info.def->parameters[static_cast<size_t>(*position)].name.str()
                       : toText(item));
      }
    } catch (const EvaluationError &error) {
      if (!error.needsHost)
        throw;
    }
  }
}

Value Evaluator::define(const FunctionDef &def) {
  Module &module = *frame->module;
  FunctionInfo info{.kind = module.isLibrary ? FunctionInfo::Constexpr : FunctionInfo::Host,
                    .def = &def,
                    .module = &module};
  for (const Expr *decorator : def.decorators) {
    const Expr &callee = decorator->kind == Expr::Call ? *decorator->operands[0] : *decorator;
    const std::string name =
        module.isLibrary ? callee.text : resolveName(program, module, def.begin, callee);
    if (name == "jit") {
      info.kind = FunctionInfo::Jit;
      if (decorator->kind == Expr::Call)
        readJitOptions(*this, *decorator, info);
    } else if (name == "constexpr_function" || name == "constexpr") {
      info.kind = FunctionInfo::Constexpr;
    } else if (name == "use_tl_extra") {
      if (std::optional<Value> replacement =
              program.lookUp(program.library("triton.language.extra.libdevice"), def.name))
        return *replacement;
    } else if (name == "pointwise_dynamic") {
      info.pointwise = decorator;
    } else if (module.isLibrary && name == "native") {
      info.kind = FunctionInfo::Native;
      info.builtin = findBuiltin(def.name);
    } else if (module.isLibrary && name == "property") {
      info.isProperty = true;
    } else if (name == "autotune" || name == "libtuner" || name == "heuristics") {
      info.tuning.emplace_back(name != "heuristics", decorator);
    } else if (name != "libentry" && name != "register_triton_op") {
      info.unknownDecorators.push_back(&callee);
    }
  }
  return Function{std::make_shared<FunctionInfo>(std::move(info))};
}

Value Evaluator::defineLambda(const FunctionDef &def) {
  FunctionInfo info{.kind = FunctionInfo::Constexpr, .def = &def, .module = frame->module};
  info.captures.assign(frame->state.variables.begin(), frame->state.variables.end());
  return Function{std::make_shared<FunctionInfo>(std::move(info))};
}

} // namespace tile::dsl
