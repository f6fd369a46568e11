#include "TileToGpu/SharedTile.h"

#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

/// The swizzle flips the 16-byte pieces of a row by the 128-byte line that the row is in.
constexpr unsigned pieceBits = 4, lineBits = 7;

} // namespace

SharedTile::SharedTile(SharedType type, Value address)
    : address(address), element(getElementTypeOrSelf(type.getTile())),
      bytes(getElementBytes(element)) {
  const MatrixBits bits(type);
  columnBits = bits.columns.size();
  rowBytes = std::min(bytes << columnBits, 1U << lineBits);
  stripBytes = rowBytes << bits.rows.size();
  positions.resize(getIndexBits(type.getTile()));
  swizzle.assign(positions.size(), noBit);
  unsigned position = llvm::Log2_32(bytes);
  for (int8_t bit : bits.orderInPanels(llvm::Log2_32(rowBytes / bytes))) {
    if (position >= lineBits && position - lineBits + pieceBits < llvm::Log2_32(rowBytes))
      swizzle[bit] = static_cast<int8_t>(position - lineBits + pieceBits);
    positions[bit] = static_cast<int8_t>(position++);
  }
}

Value SharedTile::getOffset(Builder &b, Value who, ArrayRef<int8_t> map) const {
  return b.bitXor(b.mapIndex(who, composeBits(map, positions)),
                  b.mapIndex(who, composeBits(map, swizzle)));
}

Value SharedTile::locate(Builder &b, Value offset, uint32_t index) const {
  const uint32_t position = mapIndex(index, positions) ^ mapIndex(index, swizzle),
                 flipped = position & imageOf(swizzle);
  return b.add(b.add(address, b.resize(b.bitXor(offset, flipped), 64, false)), position - flipped);
}

uint32_t SharedTile::findVector(ArrayRef<int8_t> registers) const {
  const int most =
      std::min<int>(static_cast<int>(columnBits), llvm::countr_zero(widestAccess / bytes));
  return (1U << std::min(llvm::countr_one(imageOf(registers)), most)) - 1;
}

void SharedTile::write(Program &program, Builder &b, Value tile, Slice slice) const {
  const Layout layout = slice.restrict(program.layoutOf(tile));
  const uint32_t vector = findVector(layout.registers);
  const Value offset = getOffset(b, program.thread, layout.threads),
              isWriter = program.isFirstCopy(b, layout);
  for (uint32_t first : getSubsets(imageOf(layout.registers) & ~vector)) {
    first |= slice.value;
    const Value packed = pack(b, llvm::map_to_vector(getSubsets(vector), [&](uint32_t i) {
                                return program.get(tile, first | i);
                              }));
    ThreadStoreOp::create(b, Space::Shared, locate(b, offset, first), packed, isWriter, nullptr,
                          nullptr);
  }
}

SharedTile::Elements SharedTile::read(Builder &b, Value who, const Layout &whole, Slice slice,
                                      bool inWarp) const {
  const Layout layout = slice.restrict(whole);
  const uint32_t vector = findVector(layout.registers);
  // `ldmatrix` serves a layout that spreads each 16 bytes over 4 lanes, or halves over 8.
  if (inWarp && rowBytes >= widestAccess) {
    const ArrayRef<int8_t> lanes = layout.threads;
    const auto word = static_cast<int8_t>(llvm::popcount(vector));
    if (bytes << word == 4 && lanes[0] == word && lanes[1] == word + 1)
      return readMatrices(b, who, layout, slice.value, false);
    if (bytes == 2 && !layout.registers.empty() && lanes.slice(2, 3).equals({0, 1, 2}))
      return readMatrices(b, who, layout, slice.value, true);
  }
  Elements elements;
  const Value offset = getOffset(b, who, layout.threads),
              unused = pack(b, SmallVector<Value>(vector + 1, b.zero(element)));
  for (uint32_t first : getSubsets(imageOf(layout.registers) & ~vector)) {
    first |= slice.value;
    const Value at = locate(b, offset, first),
                packed = ThreadLoadOp::create(b, unused.getType(), Space::Shared, at,
                                              b.boolean(true), unused, nullptr, nullptr);
    for (auto [i, value] : llvm::enumerate(unpack(b, packed, element)))
      elements[first | i] = value;
  }
  return elements;
}

SharedTile::Elements SharedTile::readMatrices(Builder &b, Value who, const Layout &layout,
                                              uint32_t first, bool transposes) const {
  const BitMap word =
      transposes ? BitMap{layout.registers.front()} : identityBits(llvm::Log2_32(4 / bytes));
  BitMap matrices = layout.registers;
  llvm::erase_if(matrices, [&](int8_t bit) { return llvm::is_contained(word, bit); });
  matrices.truncate(std::min<size_t>(matrices.size(), 2));

  // The lanes give the addresses of 8 rows for one matrix after another.
  BitMap givers = layout.threads;
  llvm::copy(transposes ? std::array{word[0], layout.threads[0], layout.threads[1]}
                        : std::array{layout.threads[2], layout.threads[3], layout.threads[4]},
             givers.begin());
  givers[3] = bitAt(matrices, 0);
  givers[4] = bitAt(matrices, 1);
  const Value offset = getOffset(b, who, givers);

  Elements elements;
  const SmallVector<Type> types(1 << matrices.size(), b.getI32Type());
  for (uint32_t start :
       getSubsets(imageOf(layout.registers) & ~imageOf(word) & ~imageOf(matrices))) {
    auto load = ThreadLoadMatrixOp::create(b, types, locate(b, offset, first | start), transposes);
    for (auto [matrix, packed] : llvm::enumerate(load.getWords()))
      for (auto [i, value] : llvm::enumerate(unpack(b, joinScalars(b, Value(packed)), element)))
        elements[first | start | mapIndex(matrix, matrices) | mapIndex(i, word)] = value;
  }
  return elements;
}

// The fields are those of "Matrix Descriptor Format" in the PTX manual, in units of 16 bytes.
Value SharedTile::describe(Builder &b, Value offset) const {
  return b.bitAnd(b.shift(b.add(b.resize(address, 32, false), offset), -int{pieceBits}), 0x3fff);
}

Value SharedTile::advance(Builder &b, Value descriptor, uint32_t index, bool depthIsFast) const {
  const int64_t leading = depthIsFast ? 1 : stripBytes >> pieceBits,
                stride = 8 * rowBytes >> pieceBits, mode = 1 + lineBits - llvm::Log2_32(rowBytes);
  const Value low = b.add(descriptor, (mapIndex(index, positions) >> pieceBits) + (leading << 16));
  return b.bitOr(b.resize(low, 64, false), stride << 32 | mode << 62);
}

void lowerStash(Program &program, StashOp op) {
  Builder b(op);
  program.sharedTiles[op] = b.add(program.sharedBase, op.getOffset().value_or(0));
  SharedTile(program, op).write(program, b, op.getSource());
  if (program.usesWarpgroups)
    ThreadFenceOp::create(b, Fence::Stores);
  program.replaced.insert(op);
}

void lowerUnstash(Program &program, UnstashOp op) {
  Builder b(op);
  for (auto [index, element] :
       SharedTile(program, op.getSource()).read(b, program.thread, program.layoutOf(op)))
    program.set(op, index, element);
}

} // namespace tile::ir
