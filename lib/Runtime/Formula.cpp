#include "tile/Runtime/Formula.h"

#include <algorithm>
#include <cmath>

namespace tile {
namespace {

using Op = Formula::Op;
using Kind = Argument::Kind;

[[noreturn]] void refuse(Op op, const std::string &why) {
  throw Error("'" + std::string(Formula::spellings[static_cast<size_t>(op)]) + "' " + why);
}

bool isInteger(const Argument &value) {
  return value.kind == Kind::Bool || value.kind == Kind::Int;
}
int64_t toInteger(const Argument &value) { return static_cast<int64_t>(value.bits); }

std::optional<Argument> applyToIntegers(Op op, __int128 a, __int128 b) {
  auto narrow = [&](__int128 wide) {
    if (wide != static_cast<int64_t>(wide))
      refuse(op, "overflows 64 bits");
    return static_cast<int64_t>(wide);
  };
  if (b < 0 && (op == Op::ShiftLeft || op == Op::ShiftRight))
    refuse(op, "has a negative count");
  switch (op) {
  case Op::Add:
    return narrow(a + b);
  case Op::Subtract:
    return narrow(a - b);
  case Op::Multiply:
    return narrow(a * b);
  case Op::FloorDivide:
  case Op::Modulo: {
    const __int128 quotient = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    return narrow(op == Op::Modulo ? a - quotient * b : quotient);
  }
  case Op::Power: {
    __int128 power = 1;
    for (__int128 i = b > 64 ? 64 + b % 2 : b; i > 0; --i)
      power = narrow(power * a);
    return b < 0 ? std::nullopt : std::optional<Argument>(narrow(power));
  }
  case Op::ShiftLeft:
    return narrow(a * (__int128{1} << std::min<__int128>(b, 64)));
  case Op::ShiftRight:
    return narrow(a >> std::min<__int128>(b, 64));
  case Op::And:
  case Op::Or:
  case Op::Xor:
    return narrow(op == Op::And ? a & b : op == Op::Or ? a | b : a ^ b);
  case Op::Equal:
  case Op::Less:
    return op == Op::Equal ? a == b : a < b;
  case Op::Int:
    return narrow(a);
  case Op::BitLength:
    return std::bit_width(static_cast<uint64_t>(a < 0 ? -a : a));
  default:
    return std::nullopt;
  }
}

Argument applyToFloats(Op op, double a, double b) {
  switch (op) {
  case Op::Add:
    return a + b;
  case Op::Subtract:
    return a - b;
  case Op::Multiply:
    return a * b;
  case Op::Divide:
    return a / b;
  case Op::FloorDivide:
  case Op::Modulo: {
    const double cut = std::fmod(a, b), rest = cut != 0 && (cut < 0) != (b < 0) ? cut + b : cut;
    return op == Op::Modulo ? rest : std::round((a - rest) / b);
  }
  case Op::Power:
    return std::pow(a, b);
  case Op::Equal:
  case Op::Less:
    return op == Op::Equal ? a == b : a < b;
  case Op::Int:
    if (!(std::abs(a) < 0x1p63))
      refuse(op, "overflows 64 bits");
    return static_cast<int64_t>(a);
  case Op::Float:
    return a;
  case Op::Log:
  case Op::Log2:
  case Op::Sqrt:
    return op == Op::Sqrt ? std::sqrt(a) : op == Op::Log ? std::log(a) : std::log2(a);
  default:
    refuse(op, "needs integers");
  }
}

/// An op with one operand gets it twice.
Argument apply(Op op, const Argument &a, const Argument &b) {
  if (op >= Op::DType) {
    if (!a.isMemory())
      refuse(op, "needs a buffer");
    return op == Op::DType ? Argument(a.dtype)
                           : Argument(op == Op::Address ? a.bits : sizeOf(a.dtype));
  }
  if (op == Op::Equal && (!a.isNumber() || !b.isNumber()))
    return a.kind == b.kind && a.bits == b.bits && a.text == b.text;
  if (!a.isNumber() || !b.isNumber())
    refuse(op, "needs numbers");
  if (op >= Op::Divide && op <= Op::Modulo && b.toDouble() == 0)
    refuse(op, "divides by zero");
  const std::optional<Argument> exact =
      isInteger(a) && isInteger(b) ? applyToIntegers(op, toInteger(a), toInteger(b)) : std::nullopt;
  if (exact && op >= Op::And && op <= Op::Xor && a.kind == Kind::Bool && b.kind == Kind::Bool)
    return exact->bits != 0;
  return exact ? *exact : applyToFloats(op, a.toDouble(), b.toDouble());
}

bool isTruthy(const Argument &value) {
  if (value.isMemory())
    throw Error("a buffer has no truth value");
  return value.isNumber()
             ? value.toDouble() != 0
             : value.kind != Kind::None && (value.kind != Kind::String || !value.text.empty());
}

} // namespace

std::optional<Op> Formula::parse(std::string_view spelling) {
  const size_t index = std::ranges::find(spellings, spelling) - spellings.begin();
  return index < spellings.size() ? std::optional(static_cast<Op>(index)) : std::nullopt;
}

uint32_t Formula::add(Node node) {
  const size_t arity = node.op < Op::Choose    ? 0
                       : node.op == Op::Choose ? 3
                       : node.op < Op::Int     ? 2
                                               : 1;
  if (node.operands.size() != arity ||
      std::ranges::any_of(node.operands, [&](uint32_t operand) { return operand >= all.size(); }) ||
      (node.op == Op::Argument && !std::holds_alternative<int64_t>(node.value)) ||
      (node.op == Op::Fail && !std::holds_alternative<std::string>(node.value)))
    throw Error("a heuristic is malformed");
  uint32_t cost = 1;
  if (arity > 0)
    cost += costs[node.operands[0]] +
            (arity > 1 ? std::max(costs[node.operands[1]], costs[node.operands.back()]) : 0);
  constexpr uint32_t maxCost = 8192, maxNodes = 1 << 16;
  if (cost > maxCost || all.size() >= maxNodes)
    throw Error("a heuristic takes more than the limit of " + std::to_string(maxCost) + " steps");
  all.push_back(std::move(node));
  costs.push_back(cost);
  return all.size() - 1;
}

Argument Formula::evaluate(uint32_t number, const Meta &arguments) const {
  const Node *node = &all.at(number);
  while (node->op == Op::Choose)
    node = &all[node->operands[isTruthy(evaluate(node->operands[0], arguments)) ? 1 : 2]];
  if (node->op == Op::Constant)
    return Argument::of(node->value);
  if (node->op == Op::Argument)
    return arguments.argument(std::get<int64_t>(node->value));
  if (node->op == Op::Fail)
    throw NeedsHost{std::get<std::string>(node->value)};
  const Argument first = evaluate(node->operands[0], arguments);
  return apply(node->op, first,
               node->operands.size() > 1 ? evaluate(node->operands[1], arguments) : first);
}

} // namespace tile
