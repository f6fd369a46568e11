// Each built-in operator checks what PyTorch would, and picks a function of
// `stdlib/_operators.tile`. Its launcher, fallback, shape function and lazy form all follow from
// that.
#include "tile/Operators/Operators.h"

#include "Builtins.h"
#include "Promotion.h"
#include "ScalarFunction.h"
#include "Support.h"

#include <algorithm>
#include <cmath>

namespace tile {
namespace {

/// A string as a template argument.
template <size_t Size> struct Name {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): it is the type of a literal.
  constexpr Name(const char (&literal)[Size]) { std::ranges::copy(literal, text.begin()); }
  std::array<char, Size> text{};
};

template <Name Text> const Pointwise &builtinFunction() {
  static const Pointwise function(loadBuiltinFunction(Text.text.data()));
  return function;
}

template <Name Text> Operator builtinOperator() {
  static const Operator found = Operator::find(Text.text.data());
  return found;
}

struct Choice {
  const Pointwise &function;
  Operands inputs;
};
using Choose = Choice (*)(Operands inputs, std::span<const Tensor> outputs);

ElementType findCommonType(const std::string &name, Operands inputs) {
  CommonType common;
  for (const Operand &input : inputs) {
    if (input.tensor() ? !*input.tensor() : !typeOfNumber(input))
      throw Error("'" + name + "' takes tensors and numbers, but gets " +
                  (input.tensor() ? "an empty Tensor" : toString(*input.constant())));
    common.add(input);
  }
  return common.get();
}

void requireOutputType(const std::string &name, Operands inputs, std::span<const Tensor> outputs) {
  const ElementType result = findCommonType(name, inputs);
  if (!outputs.empty() && outputs.front() && outputs.front().dtype() != result)
    throw Error("the output of '" + name + "' must hold " + toString(result) + ", but holds " +
                toString(outputs.front().dtype()));
}

/// As in PyTorch, a negative `alpha` may wrap once in an unsigned type, which subtracts.
bool fitsInteger(const Argument &alpha, DType dtype) {
  const bool isNegative = alpha.kind == Argument::Kind::Int && alpha.bits >> 63;
  const uint64_t most = ~uint64_t{0} >> (64 - bitsOf(dtype) + (isSigned(dtype) ? 1 : 0));
  return (isNegative ? -alpha.bits - (isSigned(dtype) ? 1 : 0) : alpha.bits) <= most;
}

void checkAlpha(const Operand &alpha, ElementType result) {
  const std::optional<ElementType> type = typeOfNumber(alpha);
  if (!type)
    throw Error("alpha must be a number");
  const bool isBool = result == DType::Bool;
  bool fits = type == DType::Bool ? isBool : canCast(*type, isBool ? DType::I64 : result);
  if (fits && !isBool && alpha.constant()) {
    const Argument number = Argument::of(*alpha.constant());
    fits = isFloat(result.part) ? result.part == DType::F64 || std::isinf(number.toDouble()) ||
                                      !std::isinf(static_cast<float>(number.toDouble()))
                                : fitsInteger(number, result.part);
  }
  if (!fits)
    throw Error("alpha cannot be " + (alpha.constant() ? toString(*alpha.constant()) : "complex") +
                " for a result of " + toString(result));
}

Choice chooseAdd(Operands inputs, std::span<const Tensor>) {
  const Operands addends(inputs.data(), 2);
  const Operand &alpha = inputs[2];
  checkAlpha(alpha, findCommonType("add", addends));
  if (alpha.complex())
    return {builtinFunction<"add_rotated">(), inputs};
  if (Argument::of(*alpha.constant()).toDouble() == 1)
    return {builtinFunction<"add">(), addends};
  return {builtinFunction<"add_scaled">(), inputs};
}

Choice chooseFusedAdd(Operands inputs, std::span<const Tensor>) {
  findCommonType("fused_add", inputs);
  const Tensor *a = inputs[0].tensor(), *b = inputs[1].tensor();
  if (!a || !b)
    throw Error("'fused_add' takes two tensors");
  if (a->shape() != b->shape())
    throw Error("'fused_add' takes two tensors of one shape, but gets " + formatDims(a->shape()) +
                " and " + formatDims(b->shape()));
  return {builtinFunction<"add">(), inputs};
}

Choice chooseMultiply(Operands inputs, std::span<const Tensor> outputs) {
  requireOutputType("multiply", inputs, outputs);
  return {builtinFunction<"multiply">(), inputs};
}

Choice chooseFix(Operands inputs, std::span<const Tensor> outputs) {
  if (findCommonType("fix", inputs).isComplex)
    throw Error("'fix' is not defined for complex numbers");
  requireOutputType("fix", inputs, outputs);
  return {builtinFunction<"fix">(), inputs};
}

Choice chooseCopy(Operands inputs, std::span<const Tensor>) {
  return {builtinFunction<"copy">(), inputs};
}

Term putOff(Choose choose, Operands inputs) {
  const Choice choice = choose(inputs, {});
  return std::move(choice.function.lazy(choice.inputs).front());
}

Operator::Definition define(std::string name, std::vector<std::string> parameters, Choose choose,
                            std::vector<Operand> defaults = {}) {
  auto launch = [choose](Operands inputs, const CallOptions &options) {
    const Choice choice = choose(inputs, options.out);
    return choice.function(choice.inputs, options);
  };
  return {.name = std::move(name),
          .parameters = std::move(parameters),
          .launcher = launch,
          .fallback = Operator::throughCpu(launch),
          .shapes =
              [choose](Operands inputs, const CallOptions &options) {
                const Choice choice = choose(inputs, options.out);
                return choice.function.shapes(choice.inputs, options);
              },
          .defaults = std::move(defaults),
          .fuses = true};
}

/// The same operator, writing to its first input.
Operator::Definition inPlace(Operator::Definition definition) {
  definition.name += "_";
  for (Operator::Function *function :
       {&definition.launcher, &definition.fallback, &definition.shapes})
    *function = [name = definition.name, plain = *function](Operands inputs,
                                                            const CallOptions &options) {
      if (!inputs[0].tensor() || inputs[0].term() || (!options.out.empty() && options.out.front()))
        throw Error("'" + name + "' writes to its first input, which must be a tensor");
      return plain(inputs, {{*inputs[0].tensor()}, options.stream});
    };
  return definition;
}

Tensor call(Operator op, Operands inputs, const Destination &to) {
  return std::move(op(inputs, {{to.out}, to.stream}).front());
}

} // namespace

std::vector<Operator::Definition> defineBuiltinOperators() {
  const Operator::Definition add = define("add", {"a", "b", "alpha"}, chooseAdd, {1});
  return {add,
          inPlace(add),
          define("copy", {"a"}, chooseCopy),
          define("fix", {"a"}, chooseFix),
          define("fused_add", {"a", "b"}, chooseFusedAdd),
          define("multiply", {"a", "b"}, chooseMultiply)};
}

Tensor add(const Operand &a, const Operand &b, const Operand &alpha, const Destination &to) {
  return call(builtinOperator<"add">(), {a, b, alpha}, to);
}
Tensor addInPlace(const Tensor &a, const Operand &b, const Operand &alpha, Stream stream) {
  return call(builtinOperator<"add_">(), {a, b, alpha}, {.stream = stream});
}
Tensor fusedAdd(const Operand &a, const Operand &b, const Destination &to) {
  return call(builtinOperator<"fused_add">(), {a, b}, to);
}
Tensor multiply(const Operand &a, const Operand &b, const Destination &to) {
  return call(builtinOperator<"multiply">(), {a, b}, to);
}
Tensor fix(const Operand &a, const Destination &to) {
  return call(builtinOperator<"fix">(), {a}, to);
}
Tensor evaluate(const Operand &a, const Destination &to) {
  return call(builtinOperator<"copy">(), {a}, to);
}

Term lazy::add(const Operand &a, const Operand &b, const Operand &alpha) {
  return putOff(chooseAdd, {a, b, alpha});
}
Term lazy::fusedAdd(const Operand &a, const Operand &b) { return putOff(chooseFusedAdd, {a, b}); }
Term lazy::multiply(const Operand &a, const Operand &b) { return putOff(chooseMultiply, {a, b}); }
Term lazy::fix(const Operand &a) { return putOff(chooseFix, {a}); }

} // namespace tile
