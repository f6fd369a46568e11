// Where the elements of a `!tile.shared` lie, and the accesses that reach them.
#pragma once

#include "TileToGpu/Program.h"

namespace tile::ir {

class SharedTile {
public:
  SharedTile(SharedType type, Value address);
  /// The result of a `tile.stash` or a `tile.receive`.
  SharedTile(const Program &program, Value shared)
      : SharedTile(cast<SharedType>(shared.getType()), program.sharedTiles.at(shared)) {}

  /// The offset of the element whose index bit `map[i]` is bit `i` of `who`.
  Value getOffset(Builder &b, Value who, ArrayRef<int8_t> map) const;
  /// The address of the element that has the bits of `index` too.
  Value locate(Builder &b, Value offset, uint32_t index) const;

  void write(Program &program, Builder &b, Value tile, Slice slice = {}) const;
  /// `who` has the thread bits of `layout`. With `inWarp`, its low bits are the lane.
  DenseMap<uint32_t, Value> read(Builder &b, Value who, const Layout &layout, Slice slice = {},
                                 bool inWarp = true) const;

  /// The `wgmma` descriptor of the block that starts where `getOffset` gives `offset`.
  Value describe(Builder &b, Value offset) const;
  /// The descriptor of the block whose first element has the bits of `index` too.
  Value advance(Builder &b, Value descriptor, uint32_t index, bool depthIsFast) const;

private:
  using Elements = DenseMap<uint32_t, Value>;

  /// The low index bits that one access covers, as a set.
  uint32_t findVector(ArrayRef<int8_t> registers) const;
  Elements readMatrices(Builder &b, Value who, const Layout &layout, uint32_t first,
                        bool transposes) const;

  Value address;
  Type element;
  unsigned bytes, columnBits, rowBytes, stripBytes;
  /// For each index bit, the bit of the offset that it sets, and the one that it flips.
  BitMap positions, swizzle;
};

} // namespace tile::ir
