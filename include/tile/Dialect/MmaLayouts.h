// The layouts that tensor cores fix. With `m` for the bits of the row, `n` for the column and `k`
// for the depth, PTX gives these for 16-bit factors:
//
//            register         lane
//   sums     n0, m3           n1, n2, m0, m1, m2
//   a        k0, m3, k3       k1, k2, m0, m1, m2
//   b        k0, k3           k1, k2, n0, n1, n2
//
// So the sums of one product are already in the layout of the next one's `a`. `wgmma` is the same,
// with m4 and m5 on four warps. A bit that a small tile lacks is `noBit`: it is padded with copies.
#pragma once

#include "tile/Dialect/Tile.h"

namespace tile::ir {

/// The log2 of the threads that run one `wgmma`.
inline constexpr unsigned warpgroupBits = 7;
/// The bytes of depth that one tensor-core instruction takes.
inline constexpr unsigned mmaDepthBytes = 32;

/// The index bits of each axis of a matrix or a batch of them, lowest first.
struct MatrixBits {
  /// `type` is a tile or a shared tile.
  explicit MatrixBits(Type type, bool isTransposed = false);

  /// The order in memory, lowest first, of row-major panels with `1 << width` columns each.
  BitMap orderInPanels(unsigned width) const;

  BitMap batch, rows, columns;
};

/// One bit of an axis, or `noBit` past its end.
inline int8_t bitAt(ArrayRef<int8_t> axis, size_t i) { return i < axis.size() ? axis[i] : noBit; }

/// `a` or `b` of a `tile.mma`.
struct Factor {
  Factor(MmaOp op, bool isA);

  /// Which thread needs which element, with the registers of one instruction first.
  Layout getLayout(const Layout &sums) const;

  Value value;
  Type element;
  BitMap depth;
  /// For each index bit of the sums, that of this factor or `noBit`.
  BitMap fromSums;
  /// The bits of the depth within one register, and within one instruction.
  unsigned wordBits, stepBits;

private:
  bool isA;
  MmaUnit unit;
  /// The rows of `a` or the columns of `b`.
  BitMap outer;
};

Layout getSumsLayout(MmaOp op, unsigned threadBits);
/// The layout that a tile operand of `op` must have.
Layout getMmaOperandLayout(MmaOp op, unsigned operand, const Layout &sums);

} // namespace tile::ir
