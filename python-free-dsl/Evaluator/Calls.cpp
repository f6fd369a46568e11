#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"

namespace tile::dsl {

Value Evaluator::evaluateCall(const Expr &expr) {
  const Expr &calleeExpr = *expr.operands[0];
  Value callee = evaluate(calleeExpr);
  const auto *function = callee.get<Function>();
  if (!function || !canCall(*function->info)) {
    const std::string name = dottedName(calleeExpr);
    if (program.hasDefines() && program.findDefine(name))
      return callee;
    const std::string hint =
        name.empty() || rules ? "" : "; give its result with -D " + name + "=VALUE";
    if (const auto *unknown = callee.get<Unknown>())
      fail(calleeExpr.span, unknown->reason + hint, /*needsHost=*/true);
    if (function)
      fail(calleeExpr.span,
           "'" + toText(callee) + "' is host code, since it has no @triton.jit" + hint,
           /*needsHost=*/true);
  }

  std::vector<CallArgument> arguments;
  // Keeps the names of `**keywords` alive.
  std::vector<Value> dicts;
  for (const Expr *argument : llvm::drop_begin(expr.operands)) {
    if (argument->kind == Expr::Keyword) {
      arguments.push_back({evaluate(*argument->operands[0]), argument->span, argument->text});
    } else if (argument->kind == Expr::Starred) {
      for (const Value &item : iterate(evaluateKnown(*argument->operands[0])))
        arguments.push_back({item, argument->span});
    } else if (argument->kind == Expr::DoubleStarred) {
      const auto *dict = dicts.emplace_back(evaluateKnown(*argument->operands[0])).get<Dict>();
      if (!dict ||
          !llvm::all_of(*dict->keys, [](const Value &key) { return key.is<std::string>(); }))
        fail(argument->span, "'**' needs a dict whose keys are strings");
      for (auto [key, value] : llvm::zip(*dict->keys, *dict->values))
        arguments.push_back({value, argument->span, *key.get<std::string>()});
    } else {
      const bool isLibraryCall = function && function->info->module->isLibrary;
      arguments.push_back(
          {isLibraryCall ? evaluateKnown(*argument) : evaluate(*argument), argument->span});
    }
  }
  return call(callee, std::move(arguments), expr.span);
}

Value Evaluator::call(const Value &callee, std::vector<CallArgument> arguments, Span site) {
  requireKnown(callee);
  const auto *function = callee.get<Function>();
  if (!function || !canCall(*function->info))
    throw Complaint{"cannot call " + describe(callee) +
                        (function ? ", which has no @triton.jit" : ""),
                    function != nullptr};
  const FunctionInfo &info = *function->info;
  if (info.kind == FunctionInfo::Native && !info.builtin)
    throw Complaint{"'" + info.def->name.str() + "' is not supported yet", /*needsHost=*/!rules};
  for (const Value &bound : llvm::reverse(*function->boundArguments))
    arguments.insert(arguments.begin(), {bound});
  arguments = bindArguments(info, std::move(arguments));
  emitAt(site);
  if (info.kind != FunctionInfo::Native)
    return runBody(info, arguments, site);
  BuiltinCall builtinCall(*this, *info.def, arguments, site);
  return info.builtin(builtinCall);
}

std::vector<CallArgument> Evaluator::bindArguments(const FunctionInfo &function,
                                                   std::vector<CallArgument> arguments) {
  const std::vector<ParameterDef> &parameters = function.def->parameters;
  auto refuse = [&](Span span, const Twine &why) {
    const std::string message = ("'" + function.def->name + "' " + why).str();
    span.file ? fail(span, message) : complain(message);
  };
  auto findKind = [&](ParameterDef::Kind kind) {
    return std::ranges::find(parameters, kind, &ParameterDef::kind) - parameters.begin();
  };
  const size_t variadic = findKind(ParameterDef::Variadic),
               keywords = findKind(ParameterDef::Keywords);

  std::vector<std::optional<CallArgument>> bound(parameters.size());
  std::vector<Value> extra, extraKeys, extraValues;
  size_t next = 0;
  for (CallArgument &argument : arguments) {
    size_t index = argument.name.empty()
                       ? next++
                       : std::ranges::find(parameters, argument.name, &ParameterDef::name) -
                             parameters.begin();
    const bool fits = index < parameters.size() &&
                      parameters[index].kind <=
                          (argument.name.empty() ? ParameterDef::Plain : ParameterDef::KeywordOnly);
    if (fits && bound[index]) {
      refuse(argument.span, "gets two values for '" + parameters[index].name + "'");
    } else if (fits) {
      bound[index] = std::move(argument);
    } else if (argument.name.empty()) {
      if (variadic == parameters.size())
        refuse(argument.span, "takes only " + Twine(index) + " positional arguments");
      extra.push_back(argument.value);
    } else {
      if (keywords == parameters.size())
        refuse(argument.span, "has no parameter '" + argument.name + "'");
      extraKeys.emplace_back(argument.name.str());
      extraValues.push_back(argument.value);
    }
  }

  std::vector<CallArgument> result;
  for (auto [parameter, argument] : llvm::zip(parameters, bound)) {
    if (argument)
      result.push_back(std::move(*argument));
    else if (parameter.kind == ParameterDef::Variadic)
      result.push_back({Value::of(extra)});
    else if (parameter.kind == ParameterDef::Keywords)
      result.push_back({Dict{extraKeys, extraValues}});
    else if (parameter.defaultValue)
      result.push_back({Evaluator(program, *function.module, function.def->begin)
                            .evaluate(*parameter.defaultValue)});
    else
      refuse({}, "needs an argument for '" + parameter.name + "'");
  }
  return result;
}

Value Evaluator::runBody(const FunctionInfo &function, ArrayRef<CallArgument> arguments,
                         Span site) {
  const FunctionDef &def = *function.def;
  if (def.firstError)
    throw EvaluationError::of(*def.firstError);
  if (frame->callDepth >= maxCallDepth)
    complain("calls nest deeper than the limit of " + Twine(maxCallDepth) +
             "; a recursion must end at compile time");
  for (const Expr *decorator : function.kind == FunctionInfo::Host
                                   ? ArrayRef<const Expr *>()
                                   : ArrayRef(function.unknownDecorators))
    program.warnOnce(formatDiagnostic("warning",
                                      "ignoring the unknown decorator '" + decorator->span.text() +
                                          "' of '" + def.name + "'",
                                      decorator->span));

  Frame callee{.module = function.module,
               .function = &function,
               .caller = frame,
               .callSite = site,
               .callDepth = frame->callDepth + 1};
  if (rules && site.file)
    callee.callLocation = locationOf(site);
  for (const auto &[name, value] : function.captures)
    callee.state.variables[name] = value;
  for (auto [parameter, argument] : llvm::zip(def.parameters, arguments))
    callee.state.variables[parameter.name] =
        isConstexprAnnotation(program, *function.module, parameter.annotation)
            ? toCompileTime(argument.value)
            : argument.value;
  {
    llvm::SaveAndRestore inside(frame, &callee);
    executeBlock(def.body, /*endsFunction=*/true);
  }
  emitAt(site);
  Value result = callee.state.result.value_or(None{});
  if (callee.state.hasReturned != Value(true) && !result.is<None>())
    complain("'" + def.name + "' returns a value on some paths but not on all");
  return result;
}

Value Evaluator::run(const FunctionInfo &function, ArrayRef<Value> values) {
  std::vector<CallArgument> arguments;
  for (const Value &value : values)
    arguments.push_back({value});
  return at(function.def->nameSpan, [&] { return runBody(function, arguments, {}); });
}

} // namespace tile::dsl
