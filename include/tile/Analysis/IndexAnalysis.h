// How the integers, pointers and masks of a kernel vary over a tile.
//
// Facts are stated for each index bit. For `pid * 1024 + arange(0, 1024)`, setting bit `b` of the
// index adds the *step* 2^b, and the first element has 10 trailing zeros. So the *run* of elements
// that differ only in bits 0 to 2 rises by one from a multiple of 8: one access can move it.
//
// Nothing here relies on a sign or a range. `offsets % n` has the steps of `offsets` except in the
// runs where it wraps, so those steps are *guarded*: they hold in a run that passes the run-time
// test that `RunTests` builds.
#pragma once

#include "tile/Dialect/Tile.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile::ir {

struct IndexFacts {
  /// The trailing zeros of zero.
  static constexpr unsigned maxZeros = 62;

  struct Bit {
    /// What setting the bit adds, wrapping as the type does; in bytes for pointers.
    std::optional<int64_t> step;
    bool isGuarded = false;
    /// An element has at least the fewest trailing zeros of `zeros` and of its set bits.
    unsigned zeros = 0;

    bool operator==(const Bit &) const = default;
  };

  SmallVector<Bit, 12> bits;
  /// The trailing zeros of the first element, or of the scalar.
  unsigned zeros = 0;

  /// The trailing zeros of the first element of every run over the bit set `run`.
  unsigned zerosOfRuns(uint32_t run = 0) const;
  /// The last element of a run minus the first, if all its steps are known.
  std::optional<int64_t> span(uint32_t run) const;
  uint32_t guardedBits() const;
  uint32_t knownBits() const;
  uint32_t nonNegativeBits() const;
  /// The bits whose step is 0, guarded or not.
  uint32_t uniformBits() const;
  /// The bits with the steps `unit`, `2 * unit`, `4 * unit` and so on, as far as there are such.
  BitMap risingBits(int64_t unit) const;
  /// Bits that never carry past the `count` lowest bits of the value.
  uint32_t bitsWithin(unsigned count) const;

  bool operator==(const IndexFacts &) const = default;
};

raw_ostream &operator<<(raw_ostream &stream, const IndexFacts &facts);

class IndexAnalysis {
public:
  explicit IndexAnalysis(func::FuncOp kernel);

  /// Knows nothing of values made after the analysis ran.
  IndexFacts get(Value value) const;

  /// The index bits along which the addresses of an access are consecutive, fastest first.
  BitMap getContiguousBits(AccessOpInterface access) const;
  /// How many of them one aligned access of at most 16 bytes can cover.
  unsigned getVectorBits(AccessOpInterface access) const;

private:
  void visit(Block &block);
  void visitControlFlow(Operation *op);
  IndexFacts infer(Operation *op) const;
  IndexFacts inferHint(HintOp op) const;

  DenseMap<Value, IndexFacts> known;
};

/// For a division, remainder, extension or their forms in bit operations: whether it reads its
/// first operand as signed. These are the ops whose steps need a guard.
std::optional<bool> isSignedBreak(Operation *op);

} // namespace tile::ir
