// Element types, shared by buffers, kernel signatures and the language.
#pragma once

#include "tile/Runtime/Error.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace tile {

enum class DType : uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F8E4M3,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64,
};

struct DTypeInfo {
  DType dtype;
  std::string_view name;         ///< In a signature, as Triton spells it: `fp16`.
  std::string_view languageName; ///< In a kernel, after `tl.`: `float16`.
  std::string_view shortName;    ///< In a generator of `tile-run`: `f16`.
  unsigned bits;
};

inline constexpr std::array<DTypeInfo, 15> allDTypes = {{
    {DType::Bool, "i1", "int1", "bool", 1},
    {DType::I8, "i8", "int8", "i8", 8},
    {DType::I16, "i16", "int16", "i16", 16},
    {DType::I32, "i32", "int32", "i32", 32},
    {DType::I64, "i64", "int64", "i64", 64},
    {DType::U8, "u8", "uint8", "u8", 8},
    {DType::U16, "u16", "uint16", "u16", 16},
    {DType::U32, "u32", "uint32", "u32", 32},
    {DType::U64, "u64", "uint64", "u64", 64},
    {DType::F8E4M3, "fp8e4nv", "float8e4nv", "f8e4m3", 8},
    {DType::F8E5M2, "fp8e5", "float8e5", "f8e5m2", 8},
    {DType::F16, "fp16", "float16", "f16", 16},
    {DType::BF16, "bf16", "bfloat16", "bf16", 16},
    {DType::F32, "fp32", "float32", "f32", 32},
    {DType::F64, "fp64", "float64", "f64", 64},
}};

constexpr const DTypeInfo &infoOf(DType dtype) { return allDTypes[static_cast<size_t>(dtype)]; }
constexpr std::string_view nameOf(DType dtype) { return infoOf(dtype).name; }
constexpr unsigned bitsOf(DType dtype) { return infoOf(dtype).bits; }
/// The size of one element in memory; a bool takes a byte.
constexpr size_t sizeOf(DType dtype) { return (bitsOf(dtype) + 7) / 8; }
constexpr bool isFloat(DType dtype) { return dtype >= DType::F8E4M3; }
constexpr bool isNarrowFloat(DType dtype) { return isFloat(dtype) && bitsOf(dtype) < 32; }
constexpr bool isSigned(DType dtype) { return dtype >= DType::I8 && dtype <= DType::I64; }
/// As in Triton, bool counts as an unsigned integer of one bit.
constexpr bool isUnsigned(DType dtype) { return !isFloat(dtype) && !isSigned(dtype); }

/// Accepts any of the three spellings in `DTypeInfo`.
constexpr std::optional<DType> parseDType(std::string_view text) {
  for (const DTypeInfo &info : allDTypes)
    if (text == info.name || text == info.languageName || text == info.shortName)
      return info.dtype;
  return std::nullopt;
}

/// The element type that matches a C++ arithmetic type.
template <typename T> constexpr DType dtypeOf() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no element type matches this type");
  for (const DTypeInfo &info : allDTypes) {
    bool sameKind = std::is_floating_point_v<T> ? isFloat(info.dtype)
                    : std::is_signed_v<T>       ? isSigned(info.dtype)
                                                : isUnsigned(info.dtype);
    if (sameKind && info.bits == 8 * sizeof(T) && !std::is_same_v<std::remove_cv_t<T>, bool>)
      return info.dtype;
  }
  return DType::Bool;
}

} // namespace tile
