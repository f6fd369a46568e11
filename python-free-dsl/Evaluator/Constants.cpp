#include "Evaluator/Constants.h"

#include "Evaluator/Tracer.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>
#include <compare>

namespace tile::dsl {
namespace {

using enum Operator;

[[noreturn]] void overflow() { complain("this constant needs more than the limit of 127 bits"); }

Integer multiply(Integer a, Integer b) {
  // Checked by division, since the 128-bit overflow builtin needs a runtime that GCC's lacks.
  constexpr Integer most = ~(Integer{1} << 127);
  if (a != 0 && (b > most / (a < 0 ? -a : a) || -b > most / (a < 0 ? -a : a)))
    overflow();
  return a * b;
}

Integer power(Integer base, Integer exponent) {
  Integer result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2)
      result = multiply(result, base);
    if (exponent > 1)
      base = multiply(base, base);
  }
  return result;
}

Integer add(Integer a, Integer b) {
  Integer sum = 0;
  if (__builtin_add_overflow(a, b, &sum) || sum == Integer{1} << 127)
    overflow();
  return sum;
}

std::optional<Value> applyToIntegers(Operator op, Integer a, Integer b) {
  if ((op == ShiftLeft || op == ShiftRight) && b < 0)
    complain("a shift count cannot be negative");
  switch (op) {
  case Add:
    return add(a, b);
  case Subtract:
    return add(a, -b);
  case Multiply:
    return multiply(a, b);
  case FloorDivide:
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  case Modulo:
    return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
  case Power:
    return b >= 0 ? std::optional<Value>(power(a, b)) : std::nullopt;
  case ShiftLeft:
    return a == 0 ? a : multiply(a, power(2, b));
  case ShiftRight:
    return a >> std::min<Integer>(b, 127);
  case BitAnd:
    return add(a & b, 0);
  case BitOr:
    return a | b;
  case BitXor:
    return add(a ^ b, 0);
  default:
    return std::nullopt;
  }
}

std::optional<Value> applyToFloats(Operator op, double a, double b) {
  auto modulo = [&] {
    double rest = std::fmod(a, b);
    return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
  };
  switch (op) {
  case Add:
    return a + b;
  case Subtract:
    return a - b;
  case Multiply:
    return a * b;
  case Divide:
    return a / b;
  case FloorDivide:
    return std::round((a - modulo()) / b);
  case Modulo:
    return modulo();
  case Power:
    return std::pow(a, b);
  default:
    return std::nullopt;
  }
}

std::optional<Value> applyToNumbers(Operator op, const Value &left, const Value &right) {
  std::optional<double> x = toDouble(left), y = toDouble(right);
  if (!x || !y)
    return std::nullopt;
  if ((op == Divide || op == FloorDivide || op == Modulo) && *y == 0)
    complain("division by zero at compile time");
  std::optional<Integer> a = toInteger(left), b = toInteger(right);
  std::optional<Value> result = a && b ? applyToIntegers(op, *a, *b) : std::nullopt;
  if (result && left.is<bool>() && right.is<bool>() && op >= BitAnd)
    return isTruthy(*result);
  return result ? result : applyToFloats(op, *x, *y);
}

void limitLength(Integer length) {
  if (length > Integer{maxItems})
    complain("this has more than the limit of " + Twine(maxItems) + " items at compile time");
}

template <typename Sequence>
Sequence concatenate(Sequence first, const Sequence &second, Integer repeats = 1) {
  limitLength(add(first.size(), multiply(second.size(), repeats)));
  for (; repeats > 0 && !second.empty(); --repeats)
    first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::optional<Value> applyToSequences(Operator op, const Value &left, const Value &right) {
  const auto *tuple = left.get<Tuple>();
  const auto *text = left.get<std::string>();
  std::optional<Integer> count = toInteger(right);
  if (op == Add && tuple && right.is<Tuple>())
    return Value::of(concatenate(*tuple->items, *right.get<Tuple>()->items));
  if (op == Add && text && right.is<std::string>())
    return concatenate(*text, *right.get<std::string>());
  if (op == Multiply && tuple && count) {
    limitLength(multiply(tuple->items->size(), *count));
    Items::limitWeight(multiply(Items::weigh(left) - 1, *count));
    return Value::of(concatenate({}, *tuple->items, *count));
  }
  if (op == Multiply && text && count)
    return concatenate({}, *text, *count);
  return std::nullopt;
}

std::partial_ordering order(Operator op, const Value &left, const Value &right) {
  if (std::optional<Integer> a = toInteger(left), b = toInteger(right); a && b)
    return *a <=> *b;
  if (std::optional<double> a = toDouble(left), b = toDouble(right); a && b)
    return *a <=> *b;
  if (left.is<std::string>() && right.is<std::string>())
    return *left.get<std::string>() <=> *right.get<std::string>();
  if (!left.is<Tuple>() || !right.is<Tuple>())
    complain("cannot apply '" + spelling(op) + "' to " + describe(left) + " and " +
             describe(right));
  const std::vector<Value> &a = *left.get<Tuple>()->items, &b = *right.get<Tuple>()->items;
  auto [x, y] = std::ranges::mismatch(a, b, areEqual);
  return x == a.end() || y == b.end() ? a.size() <=> b.size() : order(op, *x, *y);
}

bool contains(const Value &container, const Value &item) {
  if (container.is<std::string>() && item.is<std::string>())
    return StringRef(*container.get<std::string>()).contains(*item.get<std::string>());
  return llvm::any_of(iterate(container),
                      [&](const Value &member) { return areEqual(member, item); });
}

Integer requireInteger(const Value &value, StringRef role) {
  std::optional<Integer> integer = toInteger(toCompileTime(value));
  if (!integer)
    complain(role + " must be an integer known at compile time, but is " + describe(value));
  return *integer;
}

std::vector<Value> count(Integer start, Integer stop, Integer step) {
  std::vector<Value> items;
  for (Integer i = start; step > 0 ? i < stop : step < 0 && i > stop; i = add(i, step)) {
    items.emplace_back(i);
    limitLength(items.size());
  }
  return items;
}

std::vector<Value> slice(const std::vector<Value> &items, const std::vector<Value> &bounds) {
  const Integer size = items.size(),
                step = bounds[2].is<None>() ? 1 : requireInteger(bounds[2], "a slice's step");
  const Integer lowest = step > 0 ? 0 : -1, highest = lowest + size;
  auto bound = [&](const Value &value, Integer otherwise) {
    if (value.is<None>())
      return otherwise;
    Integer index = requireInteger(value, "a slice's bound");
    return std::clamp(index < 0 ? index + size : index, lowest, highest);
  };
  std::vector<Value> chosen = count(bound(bounds[0], step > 0 ? lowest : highest),
                                    bound(bounds[1], step > 0 ? highest : lowest), step);
  for (Value &index : chosen)
    index = items[resolveIndex(index, items.size())];
  return chosen;
}

} // namespace

void requireKnown(const Value &value) {
  if (const auto *unknown = value.get<Unknown>())
    throw Complaint{unknown->reason, /*needsHost=*/true};
}

bool isTruthy(const Value &value) {
  requireKnown(value);
  if (const auto *traced = value.get<Traced>())
    return Tracer::decide(*traced);
  if (value.is<Tensor>()) {
    Value known = toCompileTime(value);
    if (known.is<Tensor>())
      complain("this must be known at compile time, but is " + describe(value));
    return isTruthy(known);
  }
  if (std::optional<double> number = toDouble(value))
    return *number != 0;
  if (value.is<std::string>() || value.is<Tuple>() || value.is<Dict>() || value.is<Range>())
    return !iterate(value).empty();
  return !value.is<None>();
}

bool areEqual(const Value &left, const Value &right) {
  requireKnown(left);
  requireKnown(right);
  if (left.is<Traced>() || right.is<Traced>())
    return isTruthy(Tracer::apply(Equal, left, right));
  if (left.isNumber() && right.isNumber())
    return order(Equal, left, right) == 0;
  if (left.is<Tuple>() && right.is<Tuple>())
    return std::ranges::equal(*left.get<Tuple>()->items, *right.get<Tuple>()->items, areEqual);
  auto isNumeric = [](const Value &value) { return value.isNumber() || value.is<Tensor>(); };
  if (isNumeric(left) && isNumeric(right))
    complain("this comparison needs compile-time values, but has " +
             describe(left.is<Tensor>() ? left : right));
  return left == right;
}

Value applyToConstant(Operator op, const Value &operand) {
  if (const auto *traced = operand.get<Traced>())
    return Tracer::apply(op, *traced);
  if (op == Not)
    return !isTruthy(operand);
  requireKnown(operand);
  if (std::optional<Integer> integer = toInteger(operand))
    return op == Plus ? *integer : op == Negate ? -*integer : add(-*integer, -1);
  if (const auto *real = operand.get<double>(); real && op != Invert)
    return op == Plus ? *real : -*real;
  complain("cannot apply '" + spelling(op) + "' to " + describe(operand));
}

Value applyToConstants(Operator op, const Value &left, const Value &right) {
  requireKnown(left);
  requireKnown(right);
  if ((left.is<Traced>() || right.is<Traced>()) && op != In && op != NotIn)
    return Tracer::apply(op, left, right);
  switch (op) {
  case Is:
  case IsNot:
    return (left == right) == (op == Is);
  case In:
  case NotIn:
    return contains(toCompileTime(right), toCompileTime(left)) == (op == In);
  case Equal:
  case NotEqual:
    return areEqual(toCompileTime(left), toCompileTime(right)) == (op == Equal);
  case Less:
    return order(op, left, right) < 0;
  case LessEqual:
    return order(op, left, right) <= 0;
  case Greater:
    return order(op, left, right) > 0;
  case GreaterEqual:
    return order(op, left, right) >= 0;
  default:
    break;
  }
  std::optional<Value> result = applyToNumbers(op, left, right);
  if (!result)
    result = left.isNumber()
                 ? applyToSequences(op, right, left)
                 : applyToSequences(op, left, right.is<Tuple>() ? right : toCompileTime(right));
  if (!result)
    complain("cannot apply '" + spelling(op) + "' to " + describe(left) + " and " +
             describe(right));
  return *result;
}

size_t resolveIndex(const Value &index, size_t size) {
  Integer given = requireInteger(index, "an index"), position = given < 0 ? given + size : given;
  if (position < 0 || position >= Integer{size})
    complain("index " + toText(Value(given)) + " is out of range for " + Twine(size) + " items");
  return static_cast<size_t>(position);
}

Value subscriptConstant(const Value &container, const Value &index) {
  if (const auto *dict = container.get<Dict>()) {
    for (auto [key, value] : llvm::reverse(llvm::zip(*dict->keys, *dict->values)))
      if (areEqual(key, toCompileTime(index)))
        return value;
    complain("the dict has no key " + toText(index));
  }
  const auto *range = index.get<Range>();
  if (const auto *tuple = container.get<Tuple>(); tuple && !range)
    return (*tuple->items)[resolveIndex(index, tuple->items->size())];
  std::vector<Value> items = iterate(container);
  if (!range)
    return items[resolveIndex(index, items.size())];
  items = slice(items, *range->bounds);
  if (!container.is<std::string>())
    return Value::of(std::move(items));
  std::string text;
  for (const Value &character : items)
    text += toText(character);
  return text;
}

std::vector<Value> iterate(const Value &iterable) {
  requireKnown(iterable);
  if (const auto *tuple = iterable.get<Tuple>())
    return *tuple->items;
  if (const auto *dict = iterable.get<Dict>())
    return *dict->keys;
  if (const auto *text = iterable.get<std::string>()) {
    std::vector<Value> characters;
    for (char c : *text)
      characters.emplace_back(std::string(1, c));
    return characters;
  }
  const auto *range = iterable.get<Range>();
  if (!range || range->kind == Range::Slice)
    complain("expected a tuple, a list or a range, but this is " + describe(iterable));
  auto bound = [&](size_t i) {
    return requireInteger((*range->bounds)[i], "the bound of an unrolled loop");
  };
  return count(bound(0), bound(1), bound(2));
}

} // namespace tile::dsl
