// Index bits, and which thread holds which element.
//
// Every dimension of a tile is a power of two, so an element's row-major index is a string of bits.
// A layout gives each register and thread bit one of those index bits. A 16x64 tile has the column
// bits 0 to 5 and the row bits 6 to 9; on 4 warps it might be
//
//   register = [0, 1, 9]   lane = [2, 3, 4, 5, 6]   warp = [7, 8]
//
// Register 5 (bits 0 and 2) of lane 1 in warp 0 then holds index 1 + 512 + 4: row 8, column 5.
// Summing the rows removes bits 0 to 5: 3 adds in the thread, then 4 shuffles. No warp bit is a
// column bit, so shared memory is not needed. A reshape changes no index, and so no layout.
#pragma once

#include "tile/Support/Mlir.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace tile::ir {

inline constexpr int8_t noBit = -1;
inline constexpr unsigned maxIndexBits = 20;
inline constexpr unsigned laneBits = 5;
inline constexpr unsigned maxThreadBits = 10;
/// The most bytes that a thread loads or stores with one instruction.
inline constexpr unsigned widestAccess = 16;

/// Sends each bit of one index to a bit of another, or to `noBit`.
using BitMap = SmallVector<int8_t, maxIndexBits>;

BitMap identityBits(unsigned count);
/// Moves each set bit `i` of `index` to `map[i]`.
uint32_t mapIndex(uint32_t index, ArrayRef<int8_t> map);
/// The inverse of `mapIndex`: bit `i` of the result is bit `map[i]` of `index`.
uint32_t unmapIndex(uint32_t index, ArrayRef<int8_t> map);
/// The set of bits that `map` sends to.
inline uint32_t imageOf(ArrayRef<int8_t> map) { return mapIndex(~0U, map); }
/// `first`, then `second`.
BitMap composeBits(ArrayRef<int8_t> first, ArrayRef<int8_t> second);
/// `targetBits` is the number of bits of the index that `map` sends to.
BitMap invertBits(ArrayRef<int8_t> map, unsigned targetBits);
/// The index bits of one dimension, as a set.
uint32_t bitsOfAxis(ArrayRef<int64_t> shape, unsigned axis);

struct Layout {
  /// Never `noBit`: a thread holds no element twice.
  BitMap registers;
  /// The lane bits, then the warp bits. Threads that differ only in `noBit`s hold copies.
  BitMap threads;

  unsigned registerCount() const { return 1U << registers.size(); }
  /// The thread bits that tell copies apart.
  uint32_t copyBits() const;
  /// The layout of the tile that results when `map` renames or drops index bits.
  Layout project(ArrayRef<int8_t> map) const;

  /// Whether `other` differs at most by two lane bits that trade places with register bits, which
  /// takes shuffles and no memory.
  bool isNear(const Layout &other) const;
  bool operator==(const Layout &) const = default;
};

} // namespace tile::ir
