#include "AccessLayouts.h"

namespace tile::ir {
namespace {

/// True if the first lane bit is not contiguous although there are contiguous bits left for it.
bool isFarFrom(ArrayRef<int8_t> contiguous, const Layout &layout) {
  return !llvm::is_contained(contiguous, layout.threads.front()) &&
         (imageOf(contiguous) & ~imageOf(layout.registers)) != 0;
}

} // namespace

unsigned getSectorBits(AccessOpInterface access) {
  return llvm::Log2_32(32 / getPointeeBytes(access.getPointer()));
}

BitMap findNearBits(AccessOpInterface access, const IndexAnalysis &indices) {
  BitMap near = indices.getContiguousBits(access);
  const IndexFacts facts = indices.get(access.getPointer());
  const unsigned sector =
      getSectorBits(access) + llvm::Log2_32(getPointeeBytes(access.getPointer()));
  // The order of the tile is the best guess, unless its first bit is known to be far.
  if (!near.empty() || facts.bits.empty() || facts.bits.front().zeros < sector)
    return near;
  for (auto [number, bit] : llvm::enumerate(facts.bits))
    if (bit.zeros < sector && bit.step != 0)
      near.push_back(static_cast<int8_t>(number));
  return near;
}

bool coalesces(AccessOpInterface access, const IndexAnalysis &indices, const Layout &layout) {
  if (layout.copyBits())
    return true;
  const BitMap contiguous = indices.getContiguousBits(access);
  const unsigned inSector = getSectorBits(access);
  if (isa<AtomicOp>(access) && !contiguous.empty() && !layout.threads.empty())
    return layout.threads.front() == contiguous.front();
  const uint32_t near = imageOf(ArrayRef(layout.threads).take_front(laneBits)) |
                        imageOf(ArrayRef(layout.registers).take_front(inSector));
  return contiguous.empty() || ((imageOf(ArrayRef(contiguous).take_front(inSector)) & ~near) == 0 &&
                                (layout.threads.empty() || !isFarFrom(contiguous, layout)));
}

std::optional<Layout> widenVectors(AccessOpInterface access, const IndexAnalysis &indices,
                                   const Layout &layout) {
  const BitMap contiguous = indices.getContiguousBits(access);
  const unsigned vectorBits = indices.getVectorBits(access);
  if (getPointeeBytes(access.getPointer()) >= 4)
    return layout;
  if (vectorBits == 0 && !contiguous.empty() && !layout.copyBits() &&
      llvm::is_contained(layout.registers, contiguous.front()))
    return std::nullopt;
  Layout wide = layout;
  ArrayRef<int8_t> beyond = ArrayRef(contiguous).drop_front(vectorBits);
  for (int8_t bit : ArrayRef(contiguous).take_front(vectorBits)) {
    if (llvm::is_contained(wide.registers, bit))
      continue;
    beyond = beyond.drop_until([&](int8_t far) { return llvm::is_contained(wide.registers, far); });
    if (beyond.empty())
      break;
    Layout wider = wide;
    std::swap(*llvm::find(wider.threads, bit), *llvm::find(wider.registers, beyond.front()));
    if (!layout.isNear(wider))
      break;
    wide = wider;
    llvm::sort(wide.registers);
  }
  return wide;
}

Layout makeCopyLayout(LoadOp load, const IndexAnalysis &indices, unsigned threadBits) {
  const BitMap contiguous = findNearBits(load, indices), all = identityBits(getIndexBits(load));
  const unsigned bytes = getElementBytes(load.getType());
  const bool transposes = !contiguous.empty() && contiguous.front() != 0;
  Layout layout;
  auto take = [&](BitMap &into, ArrayRef<int8_t> bits, size_t untilSize = maxIndexBits) {
    for (int8_t bit : bits)
      if (into.size() < untilSize && !llvm::is_contained(layout.registers, bit) &&
          !llvm::is_contained(layout.threads, bit))
        into.push_back(bit);
  };
  // Whole words are transposed by copying them one by one. Narrower elements pass through
  // registers, where a thread gathers a word of them.
  if (!transposes || bytes < 4)
    take(layout.registers, contiguous, indices.getVectorBits(load));
  if (transposes && bytes < 4)
    take(layout.registers, ArrayRef(all).take_front(llvm::Log2_32(4 / bytes)));
  // The lanes fill a sector of global memory first, and then go along shared memory's rows.
  take(layout.threads, ArrayRef(contiguous).take_front(getSectorBits(load)), threadBits);
  take(layout.threads, all, threadBits);
  take(layout.registers, all);
  layout.threads.resize(threadBits, noBit);
  return layout;
}

} // namespace tile::ir
