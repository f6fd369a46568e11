// Nested tuples of constants and parameters, with the launch's arguments beside them. Every call
// writes one, so it is kept as tokens, and spelled out only when a kernel has to be made.
#pragma once

#include "Support.h"
#include "tile/Runtime/KernelSource.h"

namespace tile {

class RecipeWriter {
public:
  /// `Function` is the next of `f0`, `f1` and so on, and `FromBits` calls the tuple that follows.
  enum class Word : uint8_t { None, Real, Elementwise, Cross, Function, FromBits, Open, Close };
  /// `Index` has the kernel's index type, `Bits` 64 bits, and the others the type of their value.
  enum Kind : uint8_t { Index, Bits, Value, Constexpr };

  /// From 0 to 8191.
  void item(int64_t number) { put(NumberTag, number); }
  void item(DType dtype) { put(DTypeTag, static_cast<int64_t>(dtype)); }
  void item(Word word) { put(WordTag, static_cast<int64_t>(word)); }
  template <typename Body> void tuple(Body body) {
    item(Word::Open);
    body();
    item(Word::Close);
  }

  void parameter(const Argument &argument, Kind kind, int64_t factor = 1) {
    put(ParameterTag + unsigned{kind}, factor);
    arguments.push_back(argument);
  }
  /// Passing a part of it tells the compiler that `unit`, a power of two, divides it.
  void index(int64_t value, int64_t unit = 1) {
    parameter(value >> std::countr_zero(static_cast<uint64_t>(unit)), Index, unit);
  }

  /// Adds to the key, and not to the text.
  void identify(uint64_t serial) {
    for (; serial; serial >>= valueBits)
      put(SerialTag, static_cast<int64_t>(serial % (1 << valueBits)));
    put(SerialTag, 0);
  }

  std::string_view key() const {
    return {reinterpret_cast<const char *>(tokens.data()), tokens.size() * sizeof(tokens[0])};
  }
  std::string spell() const;
  std::vector<Parameter> declare(bool hasWideIndex) const;

  Small<Argument, 24> arguments;

private:
  enum Tag : uint8_t { NumberTag, DTypeTag, WordTag, SerialTag, ParameterTag };
  static constexpr unsigned valueBits = 13;

  void put(unsigned tag, int64_t value) { tokens.push_back(tag << valueBits | value); }

  Small<uint16_t, 256> tokens;
};

} // namespace tile
