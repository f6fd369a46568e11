#include "Evaluator/Constants.h"
#include "Evaluator/Evaluator.h"

namespace tile::dsl {

std::optional<std::string> explainUnsupported(const Stmt &stmt) {
  if (stmt.kind == Stmt::Def)
    return "a function cannot be defined inside a kernel";
  if (!llvm::is_contained({Stmt::Try, Stmt::With, Stmt::Unsupported}, stmt.kind))
    return std::nullopt;
  return (stmt.kind == Stmt::Try    ? "'try'"
          : stmt.kind == Stmt::With ? "'with'"
                                    : stmt.text) +
         " is not supported in a kernel";
}

Value Evaluator::evaluateBinding(const Stmt &stmt, StringRef name) {
  execute(stmt);
  return frame->state.variables.lookup(name);
}

void Evaluator::executeBlock(ArrayRef<const Stmt *> block, bool endsFunction) {
  while (!block.empty() && frame->state.hasReturned == Value(false))
    execute(*block.consume_front());
  if (!block.empty())
    unlessReturned([&] { executeBlock(block, endsFunction); });
  // Nothing reads them again, so the enclosing `if` need not pass them on.
  if (endsFunction)
    frame->state.variables.clear();
}

void Evaluator::execute(const Stmt &stmt) {
  at(stmt.span, [&] {
    switch (stmt.kind) {
    case Stmt::Expression:
      if (!appendToList(*stmt.value))
        evaluate(*stmt.value);
      return;
    case Stmt::Assign:
    case Stmt::Update:
      return executeAssignment(stmt);
    case Stmt::If:
      return branch(
          evaluateTest(*stmt.value), [&] { executeBlock(stmt.body); },
          [&] { executeBlock(stmt.otherwise); });
    case Stmt::For:
      return executeFor(stmt);
    case Stmt::While:
      return executeWhile(stmt);
    case Stmt::Return:
      if (frame->isInLoop)
        complain("'return' is not supported inside a run-time loop");
      frame->state.result = stmt.value ? decay(evaluate(*stmt.value)) : None{};
      frame->state.hasReturned = true;
      return;
    case Stmt::Assert:
      call(program.member(program.library("triton.language"), "device_assert"),
           {{evaluate(*stmt.value), stmt.value->span},
            {stmt.annotation ? evaluate(*stmt.annotation) : std::string()}},
           stmt.span);
      return;
    case Stmt::Raise: {
      const bool hasMessage =
          stmt.value && stmt.value->kind == Expr::Call && stmt.value->operands.size() == 2;
      complain(hasMessage ? toText(evaluate(*stmt.value->operands[1]))
                          : "this 'raise' is reached at compile time");
    }
    case Stmt::Def:
      if (frame->function)
        complain(explainUnsupported(stmt).value_or(""));
      return setVariable(stmt.function->name, define(*stmt.function));
    case Stmt::Imports:
      for (const Import &import : stmt.imports)
        setVariable(import.boundName(), evaluateImport(import));
      return;
    case Stmt::Pass:
      return;
    case Stmt::Try:
    case Stmt::With:
    case Stmt::Unsupported:
      complain(explainUnsupported(stmt).value_or(""));
    case Stmt::Invalid:
      throw EvaluationError::of(stmt);
    }
  });
}

/// Values never change, so `configs.append(config)` rebinds the name. That is the same only for a
/// list that the function has made itself.
bool Evaluator::appendToList(const Expr &call) {
  if (!frame->function || frame->function->kind != FunctionInfo::Host || call.kind != Expr::Call ||
      call.operands.size() != 2)
    return false;
  const Expr &method = *call.operands[0];
  if (method.kind != Expr::Attribute || (method.text != "append" && method.text != "extend"))
    return false;
  const Expr &list = *method.operands[0];
  if (list.kind != Expr::Name || !frame->state.variables.contains(list.text) ||
      std::ranges::count(frame->function->def->parameters, list.text, &ParameterDef::name))
    return false;
  const Value added = evaluate(*call.operands[1]);
  setVariable(list.text, applyToConstants(Operator::Add, evaluate(list),
                                          Value::of(method.text == "append" ? std::vector{added}
                                                                            : iterate(added))));
  return true;
}

Value Evaluator::decay(const Value &value) {
  if (!frame->function || frame->function->kind != FunctionInfo::Jit)
    return value;
  if (const auto *tuple = value.get<Tuple>(); tuple && tuple->kind == "tuple") {
    std::vector<Value> items;
    for (const Value &item : *tuple->items)
      items.push_back(decay(item));
    return Value::of(std::move(items));
  }
  return value.isNumber() && rules ? rules->toTensor(value) : value;
}

void Evaluator::executeAssignment(const Stmt &stmt) {
  Value value;
  if (stmt.kind == Stmt::Update) {
    const Value left = evaluateKnown(*stmt.targets[0]), right = evaluateKnown(*stmt.value);
    emitAt(stmt.span);
    value = applyBinary(stmt.op, left, right);
  } else {
    value = evaluate(*stmt.value);
    emitAt(stmt.span);
  }
  value = isConstexprAnnotation(program, *frame->module, stmt.annotation) ? toCompileTime(value)
                                                                          : decay(value);
  for (const Expr *target : stmt.targets)
    assign(*target, value);
}

void Evaluator::assign(const Expr &target, const Value &value) {
  at(target.span, [&] {
    if (target.kind == Expr::Name)
      return setVariable(target.text, value);
    if (target.kind == Expr::Tuple || target.kind == Expr::List)
      return unpack(target, value);
    const Value container =
        target.kind == Expr::Subscript ? evaluateKnown(*target.operands[0]) : None{};
    if (!container.is<Tuple>())
      throw Complaint{"only names and the items of a list can be assigned",
                      /*needsHost=*/!frame->function};
    std::vector<Value> items = iterate(container);
    items[resolveIndex(evaluateKnown(*target.operands[1]), items.size())] = value;
    assign(*target.operands[0], Value::of(std::move(items)));
  });
}

void Evaluator::unpack(const Expr &target, const Value &value) {
  const std::vector<Value> values = iterate(value);
  const auto stars = static_cast<size_t>(llvm::count_if(
      target.operands, [](const Expr *item) { return item->kind == Expr::Starred; }));
  const size_t named = target.operands.size() - stars;
  if (stars > 1 || values.size() < named || (!stars && values.size() > named))
    complain("cannot unpack " + Twine(values.size()) + " values into " +
             Twine(target.operands.size()) + " names");
  ArrayRef<Value> rest = values;
  for (const Expr *item : target.operands) {
    const size_t taken = item->kind == Expr::Starred ? values.size() - named : 1;
    if (item->kind == Expr::Starred)
      assign(*item->operands[0], Value::of(rest.take_front(taken).vec()));
    else
      assign(*item, rest.front());
    rest = rest.drop_front(taken);
  }
}

} // namespace tile::dsl
