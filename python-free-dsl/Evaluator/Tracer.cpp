#include "Evaluator/Tracer.h"

#include "Evaluator/Constants.h"
#include "Evaluator/Evaluator.h"

namespace tile::dsl {

using Op = Formula::Op;

Traced Tracer::make(Formula::Node node) {
  std::string text = std::to_string(static_cast<int>(node.op));
  for (uint32_t operand : node.operands)
    text += " " + std::to_string(operand);
  text += " " + toString(node.value);
  if (const auto found = known.find(text); found != known.end())
    return {this, found->second};
  try {
    return {this, known[text] = formula.add(std::move(node))};
  } catch (const Error &error) {
    complain(error.what());
  }
}

uint32_t Tracer::toNode(const Value &value) {
  if (const auto *traced = value.get<Traced>())
    return traced->node;
  requireKnown(value);
  const std::optional<Constant> constant = toLaunchConstant(value);
  if (!constant)
    complain("a heuristic cannot use " + describe(value) + " with its arguments");
  return make({Op::Constant, {}, *constant}).node;
}

Value Tracer::apply(Operator op, const Value &left, const Value &right) {
  using enum Operator;
  Tracer &self = *(left.is<Traced>() ? left : right).get<Traced>()->tracer;
  auto combine = [&](Op which, const Value &a, const Value &b) {
    return self.make({which, {self.toNode(a), self.toNode(b)}});
  };
  switch (op) {
  case Is:
    return combine(Op::Equal, left, right);
  case IsNot:
  case NotEqual:
    return apply(Not, combine(Op::Equal, left, right));
  case Greater:
    return combine(Op::Less, right, left);
  case LessEqual:
  case GreaterEqual:
    return combine(Op::Or, apply(op == LessEqual ? Less : Greater, left, right),
                   combine(Op::Equal, left, right));
  default:
    if (const std::optional<Op> same = Formula::parse(spelling(op)))
      return combine(*same, left, right);
    complain("a heuristic cannot apply '" + spelling(op) + "' to its arguments");
  }
}

Value Tracer::apply(Operator op, const Traced &operand) {
  Tracer &self = *operand.tracer;
  if (op == Operator::Not)
    return self.make({Op::Choose, {operand.node, self.toNode(false), self.toNode(true)}});
  return op == Operator::Plus
             ? operand
             : apply(Operator::Subtract, Integer{op == Operator::Negate ? 0 : -1}, operand);
}

Value Tracer::call(StringRef name, const Traced &operand) {
  const std::optional<Op> op = Formula::parse(name);
  if (!op || *op < Op::Int)
    complain("a heuristic cannot use '" + name + "' of an argument");
  return operand.tracer->make({*op, {operand.node}});
}

bool Tracer::decide(const Traced &condition) {
  const auto found = condition.tracer->decisions.find(condition.node);
  if (found == condition.tracer->decisions.end())
    throw Undecided{condition.node};
  return found->second;
}

uint32_t Tracer::trace(llvm::function_ref<Value()> run) {
  runs = 0;
  decisions.clear();
  return explore(run);
}

uint32_t Tracer::explore(llvm::function_ref<Value()> run) {
  // Enough for a loop that doubles a number, or for a table of sizes.
  constexpr unsigned maxRuns = 2048, maxDecisions = 128;
  auto failure = [&](const std::string &why) { return make({Op::Fail, {}, why}).node; };
  if (++runs > maxRuns || decisions.size() > maxDecisions)
    return failure("a heuristic has too many branches");
  uint32_t condition = 0;
  try {
    return toNode(run());
  } catch (const Undecided &undecided) {
    condition = undecided.node;
  } catch (const EvaluationError &error) {
    return failure(error.summarize());
  } catch (const Complaint &complaint) {
    return failure(complaint.message);
  }
  decisions[condition] = false;
  const uint32_t ifFalse = explore(run);
  decisions[condition] = true;
  const uint32_t ifTrue = explore(run);
  decisions.erase(condition);
  return make({Op::Choose, {condition, ifTrue, ifFalse}}).node;
}

} // namespace tile::dsl
