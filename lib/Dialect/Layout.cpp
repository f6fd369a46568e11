#include "tile/Dialect/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

namespace tile::ir {

BitMap identityBits(unsigned count) {
  return llvm::to_vector_of<int8_t, maxIndexBits>(llvm::seq(count));
}

uint32_t mapIndex(uint32_t index, ArrayRef<int8_t> map) {
  uint32_t result = 0;
  for (auto [from, to] : llvm::enumerate(map))
    if (to != noBit)
      result |= (index >> from & 1) << to;
  return result;
}

uint32_t unmapIndex(uint32_t index, ArrayRef<int8_t> map) {
  uint32_t result = 0;
  for (auto [from, to] : llvm::enumerate(map))
    if (to != noBit)
      result |= (index >> to & 1) << from;
  return result;
}

BitMap composeBits(ArrayRef<int8_t> first, ArrayRef<int8_t> second) {
  BitMap result;
  for (int8_t bit : first)
    result.push_back(bit == noBit ? noBit : second[bit]);
  return result;
}

BitMap invertBits(ArrayRef<int8_t> map, unsigned targetBits) {
  BitMap result(targetBits, noBit);
  for (auto [from, to] : llvm::enumerate(map))
    if (to != noBit)
      result[to] = static_cast<int8_t>(from);
  return result;
}

uint32_t bitsOfAxis(ArrayRef<int64_t> shape, unsigned axis) {
  return (shape[axis] - 1) * llvm::product_of(shape.drop_front(axis + 1));
}

uint32_t Layout::copyBits() const {
  return llvm::maskTrailingOnes<uint32_t>(threads.size()) & ~unmapIndex(~0U, threads);
}

bool Layout::isNear(const Layout &other) const {
  unsigned trades = 0;
  for (auto [i, own, wanted] : llvm::enumerate(threads, other.threads))
    if (own != wanted && (i >= laneBits || ++trades > 2 || !llvm::is_contained(registers, wanted) ||
                          !llvm::is_contained(other.registers, own)))
      return false;
  return true;
}

Layout Layout::project(ArrayRef<int8_t> map) const {
  Layout result{composeBits(registers, map), composeBits(threads, map)};
  llvm::erase(result.registers, noBit);
  return result;
}

} // namespace tile::ir
