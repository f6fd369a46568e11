// What an operator or a pointwise function is called with.
#pragma once

#include "tile/Operators/Tensor.h"

namespace tile {

struct PendingCall;

/// A result that has not been computed. The call that gets it as an operand computes it too, in the
/// same kernel.
struct Term {
  std::shared_ptr<const PendingCall> call;
  /// Which of the call's outputs it is.
  unsigned output = 0;
  /// Its device, type, shape and strides.
  Tensor fake;
};

/// A tensor, a term, a number, or a constant such as a string.
class Operand {
public:
  Operand(Tensor tensor) : value(std::move(tensor)) {}
  Operand(Term term) : value(std::move(term)) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : value(Argument(number).toConstant()) {}
  template <typename T> Operand(std::complex<T> number) : value(std::complex<double>(number)) {}
  Operand(Constant constant) : value(std::move(constant)) {}

  /// Each is null for the other kinds, except that `tensor` gives a term's fake one.
  const Tensor *tensor() const { return term() ? &term()->fake : std::get_if<Tensor>(&value); }
  const Term *term() const { return std::get_if<Term>(&value); }
  const Constant *constant() const { return std::get_if<Constant>(&value); }
  const std::complex<double> *complex() const { return std::get_if<std::complex<double>>(&value); }

private:
  std::variant<Tensor, Term, Constant, std::complex<double>> value;
};

/// The operands of one call, as `{a, b, 2}` or as any contiguous range. It owns nothing.
struct Operands : std::span<const Operand> {
  using span::span;
  Operands(std::initializer_list<Operand> list) : span(list.begin(), list.size()) {}
};

struct CallOptions {
  /// `out0`, `out1` and so on. Those that are missing or hold no tensor are allocated.
  std::vector<Tensor> out;
  Stream stream;
};

} // namespace tile
