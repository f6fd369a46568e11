// The values that a launch passes, and how C++ types map to them.
#pragma once

#include "tile/Runtime/Buffer.h"

#include <bit>
#include <concepts>
#include <string>
#include <variant>

namespace tile {

/// Python's `None`.
struct None {
  bool operator==(const None &) const = default;
};

/// Source text that is evaluated in the kernel's file, for the constants that have no C++ form:
/// tuples such as `(4, 8)` and functions such as `gelu`.
struct Expression {
  std::string text;
  bool operator==(const Expression &) const = default;
};

/// A compile-time value that owns its text. `uint64_t` holds only what `int64_t` cannot.
using Constant =
    std::variant<None, bool, int64_t, uint64_t, double, std::string, DType, Expression>;

/// The constant as a kernel would spell it.
TILE_API std::string toString(const Constant &constant);

/// One argument of a launch. It owns nothing, so what it was made from must outlive the call.
struct TILE_API Argument {
  enum class Kind : uint8_t {
    None,
    Bool,
    Int,
    UInt,
    Float,
    String,
    DType,
    Expression,
    Buffer,
    Pointer
  };

  Argument() = default;
  Argument(None) {}
  Argument(std::nullptr_t) {}
  template <std::integral T>
  Argument(T value) : kind(Kind::Int), bits(static_cast<uint64_t>(+value)) {
    if constexpr (std::same_as<T, bool>)
      kind = Kind::Bool;
    else if (std::is_unsigned_v<T> && bits >> 63)
      kind = Kind::UInt;
  }
  Argument(double value) : kind(Kind::Float), bits(std::bit_cast<uint64_t>(value)) {}
  Argument(DType value) : kind(Kind::DType), bits(static_cast<uint64_t>(value)) {}
  Argument(std::string_view value) : kind(Kind::String), text(value) {}
  Argument(const char *value) : Argument(std::string_view(value)) {}
  Argument(const std::string &value) : Argument(std::string_view(value)) {}
  Argument(const Expression &value) : kind(Kind::Expression), text(value.text) {}
  Argument(const Buffer &buffer)
      : kind(Kind::Buffer), dtype(buffer.dtype()), bits(std::bit_cast<uint64_t>(buffer.data())),
        bytes(buffer.bytes()), backend(&buffer.device().backend()) {}
  Argument(const Pointer &pointer)
      : kind(Kind::Pointer), dtype(pointer.dtype), bits(std::bit_cast<uint64_t>(pointer.address)),
        backend(&pointer.device.backend()) {}

  static Argument of(const Constant &constant);
  /// The value of an argument that is no buffer or pointer.
  Constant toConstant() const;

  /// The value of a number.
  double toDouble() const {
    return kind == Kind::Float  ? std::bit_cast<double>(bits)
           : kind == Kind::UInt ? static_cast<double>(bits)
                                : static_cast<double>(static_cast<int64_t>(bits));
  }

  bool isMemory() const { return kind >= Kind::Buffer; }
  bool isNumber() const { return kind >= Kind::Bool && kind <= Kind::Float; }

  Kind kind = Kind::None;
  DType dtype = DType::Bool;  ///< Of the elements of a buffer or pointer.
  uint64_t bits = 0;          ///< The number, dtype or address.
  size_t bytes = 0;           ///< The extent of a buffer.
  Backend *backend = nullptr; ///< The device of a buffer or pointer.
  std::string_view text;      ///< Of a string or expression.
  std::string_view name;      ///< Empty for a positional argument.
};

/// The left side of a keyword argument.
struct Keyword {
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): the assignment is the syntax.
  Argument operator=(Argument value) const {
    value.name = name;
    return value;
  }

  std::string_view name;
};

/// Names an argument or a launch option: `tile::arg("BLOCK_SIZE") = 1024`.
constexpr Keyword arg(std::string_view name) { return {name}; }

} // namespace tile
