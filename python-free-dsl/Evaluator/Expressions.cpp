#include "Evaluator/Constants.h"
#include "Evaluator/Evaluator.h"

namespace tile::dsl {

Value Evaluator::evaluate(const Expr &expr) {
  return at(expr.span, [&] { return evaluateNode(expr); });
}

Value Evaluator::evaluateKnown(const Expr &expr) {
  Value value = evaluate(expr);
  if (const auto *unknown = value.get<Unknown>()) {
    const std::string name = dottedName(expr);
    const bool canDefine =
        !unknown->name.empty() && !name.empty() && !StringRef(unknown->reason).contains("-D ");
    fail(expr.span,
         unknown->reason + (canDefine ? "; or give its value with -D " + name + "=VALUE" : ""),
         /*needsHost=*/true);
  }
  return value;
}

bool Evaluator::evaluateCondition(const Expr &expr) {
  if (expr.kind != Expr::And && expr.kind != Expr::Or)
    return at(expr.span, [&] { return isTruthy(evaluateKnown(expr)); });
  // `unknown and False` is false, whatever the host would say.
  const bool decisive = expr.kind == Expr::Or;
  try {
    if (evaluateCondition(*expr.operands[0]) == decisive)
      return decisive;
  } catch (const EvaluationError &error) {
    if (!error.needsHost || evaluateCondition(*expr.operands[1]) != decisive)
      throw;
  }
  return evaluateCondition(*expr.operands[1]);
}

Value Evaluator::evaluateImport(const Import &import) {
  return at(import.span, [&] { return program.import(*frame->module, import.span.begin, import); });
}

Value Evaluator::evaluateNode(const Expr &expr) {
  switch (expr.kind) {
  case Expr::Name:
    return lookUp(expr.text);
  case Expr::Int:
    return expr.integer;
  case Expr::Float:
    return expr.real;
  case Expr::String:
    return expr.text;
  case Expr::None:
    return None{};
  case Expr::True:
  case Expr::False:
    return expr.kind == Expr::True;
  case Expr::Ellipsis:
    return Ellipsis{};
  case Expr::FormatString: {
    Value text = std::string();
    for (const Expr *part : expr.operands)
      text = applyToConstants(Operator::Add, text, toText(toCompileTime(evaluateKnown(*part))));
    return text;
  }
  case Expr::Tuple:
  case Expr::List:
    return Value::of(evaluateItems(expr.operands));
  case Expr::Dict: {
    std::array<std::vector<Value>, 2> columns;
    for (auto [i, item] : llvm::enumerate(expr.operands))
      columns[i % 2].push_back(evaluate(*item));
    return Dict{columns[0], columns[1]};
  }
  case Expr::Slice:
    return Range{Range::Slice, evaluateItems(expr.operands)};
  case Expr::Attribute:
    return evaluateAttribute(expr);
  case Expr::Subscript:
    return evaluateSubscript(expr);
  case Expr::Call:
    return evaluateCall(expr);
  case Expr::Unary:
    return evaluateUnary(expr);
  case Expr::Binary: {
    const Value left = evaluateKnown(*expr.operands[0]), right = evaluateKnown(*expr.operands[1]);
    emitAt(expr.span);
    return applyBinary(expr.op, left, right);
  }
  case Expr::And:
  case Expr::Or:
    return evaluateLogical(expr);
  case Expr::Conditional:
    return evaluateConditional(expr);
  case Expr::Lambda:
    return defineLambda(*expr.function);
  case Expr::Comprehension: {
    llvm::SaveAndRestore scope(frame->state.variables);
    std::vector<Value> items;
    size_t weight = 0;
    comprehend(ArrayRef(expr.operands).drop_front(), [&] {
      weight += Items::weigh(items.emplace_back(evaluate(*expr.operands[0])));
      Items::limitWeight(weight);
    });
    return Value::of(std::move(items));
  }
  case Expr::Unsupported:
    throw Complaint{expr.text + " is not supported in a kernel", /*needsHost=*/true};
  default:
    complain("this cannot stand here");
  }
}

Value Evaluator::lookUp(StringRef name) {
  if (auto *found = frame->state.variables.find(name); found != frame->state.variables.end())
    return found->second;
  for (Module *module : {frame->module, frame->fallback, &program.library("builtins")})
    if (std::optional<Value> value =
            module
                ? program.lookUp(*module, name, module == frame->module ? frame->before : endOfFile)
                : std::nullopt)
      return *value;
  if (name == "__name__")
    return frame->module->name;
  if (const Stmt *error = frame->module->tree->firstError)
    throw EvaluationError::of(*error);
  // At the top level it may be one of Python's many builtins, or come from a star import.
  throw Complaint{"unknown name '" + name.str() + "'",
                  /*needsHost=*/!frame->function && !frame->fallback};
}

Value Evaluator::applyBinary(Operator op, const Value &left, const Value &right) {
  auto isNumeric = [](const Value &value) { return value.isNumber() || value.is<Tensor>(); };
  if (op < Operator::Is && isNumeric(left) && isNumeric(right) &&
      (left.is<Tensor>() || right.is<Tensor>()))
    return semantics().binary(op, left, right);
  return applyToConstants(op, left, right);
}

Value Evaluator::evaluateUnary(const Expr &expr) {
  const Value operand = evaluateKnown(*expr.operands[0]);
  emitAt(expr.span);
  const auto *tensor = operand.get<Tensor>();
  return tensor ? semantics().unary(expr.op, *tensor) : applyToConstant(expr.op, operand);
}

/// As in Triton, only a compile-time operand can cut the evaluation short.
Value Evaluator::evaluateLogical(const Expr &expr) {
  const bool decisive = expr.kind == Expr::Or;
  Value left = evaluateKnown(*expr.operands[0]);
  if (!left.is<Tensor>())
    return isTruthy(left) == decisive ? left : evaluate(*expr.operands[1]);
  Value right = evaluateKnown(*expr.operands[1]);
  if (!right.is<Tensor>())
    return isTruthy(right) == decisive ? right : left;
  emitAt(expr.span);
  return semantics().binary(decisive ? Operator::BitOr : Operator::BitAnd, semantics().toBool(left),
                            semantics().toBool(right));
}

Value Evaluator::evaluateSubscript(const Expr &expr) {
  const Value container = evaluateKnown(*expr.operands[0]),
              index = evaluateKnown(*expr.operands[1]);
  emitAt(expr.span);
  const auto *tensor = container.get<Tensor>();
  return tensor ? semantics().subscript(*tensor, index) : subscriptConstant(container, index);
}

std::vector<Value> Evaluator::evaluateItems(ArrayRef<const Expr *> items) {
  std::vector<Value> values;
  for (const Expr *item : items) {
    if (item->kind == Expr::Starred)
      values = iterate(applyToConstants(Operator::Add, Value::of(std::move(values)),
                                        Value::of(iterate(evaluate(*item->operands[0])))));
    else
      values.push_back(evaluate(*item));
  }
  return values;
}

void Evaluator::comprehend(ArrayRef<const Expr *> clauses, llvm::function_ref<void()> addItem) {
  if (clauses.empty())
    return addItem();
  const Expr &clause = *clauses.front();
  at(clause.span, [&] {
    if (clause.kind != Expr::For) {
      if (evaluateCondition(clause))
        comprehend(clauses.drop_front(), addItem);
      return;
    }
    for (const Value &item : iterate(evaluate(*clause.operands[1]))) {
      assign(*clause.operands[0], item);
      comprehend(clauses.drop_front(), addItem);
    }
  });
}

} // namespace tile::dsl
