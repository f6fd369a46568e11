#include "TileToGpu/Program.h"

namespace tile::ir {

Program::Program(func::FuncOp kernel, const Program *serves)
    : Elements(kernel), kernel(kernel),
      threadBits(llvm::Log2_64(getInteger(kernel, attr::threads))),
      usesWarpgroups(hasAsyncProducts(kernel)),
      sharedBytes(serves ? serves->sharedBytes : getInteger(kernel, attr::sharedBytes)),
      workspaceBytes(serves ? serves->workspaceBytes : 0), sharedLimit(getSharedLimit(kernel)) {
  Builder b(&kernel.front().front());
  const bool hasOtherThreads = serves || kernel->hasAttr(attr::loader);
  const IntegerAttr bound = hasOtherThreads ? nullptr : b.getIndexAttr(1 << threadBits);
  thread = threadBits ? b.make<arith::IndexCastUIOp>(
                            b.getI32Type(), gpu::ThreadIdOp::create(b, gpu::Dimension::x, bound))
                      : b.i32(0);
  if (hasOtherThreads)
    thread = b.bitAnd(thread, (1 << threadBits) - 1);
  sharedBase = UnrealizedConversionCastOp::create(b, b.getI64Type(), ValueRange()).getResult(0);
  workspaceBase = UnrealizedConversionCastOp::create(b, b.getI64Type(), ValueRange()).getResult(0);
}

Layout Program::layoutOf(Value value) const {
  return getLayout(value.getType()).value_or(Layout{{}, BitMap(threadBits, noBit)});
}

Held Program::getHeld(ValueRange tiles) {
  Held held;
  for (uint32_t index : getRegisters(layoutOf(tiles.front())))
    held[index] = get(tiles, index);
  return held;
}

void Program::setHeld(ValueRange tiles, const Held &held) {
  for (const auto &[index, scalars] : held)
    for (auto [tile, scalar] : llvm::zip(tiles, scalars))
      set(tile, index, scalar);
}

Value Program::make(Builder &b, Value tile, uint32_t index) {
  const std::optional<LinearIndex> linear = getLinearIndex(tile.getDefiningOp());
  return linear && !index ? getFirstElement(b, *linear, thread, layoutOf(tile).threads)
                          : Elements::make(b, tile, index);
}

Value Program::shuffle(Builder &b, ShuffleMode mode, Value value, Value lane) const {
  const Value bits = b.toBits(value);
  auto shuffleWord = [&](Value word) {
    return b.resize(ThreadShuffleOp::create(b, mode, b.resize(word, 32, false), lane),
                    getElementBits(word.getType()), false);
  };
  Value moved = shuffleWord(bits);
  if (getElementBits(bits.getType()) == 64)
    moved = b.bitOr(moved, b.shift(shuffleWord(b.shift(bits, -32)), 32));
  return b.bitcast(moved, value.getType());
}

void Program::synchronize(Builder &b) const {
  if (threadBits)
    BarrierOp::create(b);
}

Value Program::getWarp() {
  if (!warp) {
    Builder b(workspaceBase.getDefiningOp()->getNextNode());
    warp = shuffle(b, ShuffleMode::Index, b.shift(thread, -int{laneBits}), b.i32(0));
  }
  return warp;
}

Value Program::addVariable() {
  Builder b(workspaceBase.getDefiningOp()->getNextNode());
  return variables.emplace_back(LLVM::AllocaOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext()), b.getI32Type(), b.i32(1)));
}

Allocation Program::allocate(Builder &b, uint64_t bytes) {
  bytes = llvm::alignTo(bytes, 16);
  if (sharedBytes + bytes <= sharedLimit)
    return {Space::Shared, b.add(sharedBase, static_cast<int64_t>(
                                                 std::exchange(sharedBytes, sharedBytes + bytes)))};
  return {Space::Global,
          b.add(workspaceBase,
                static_cast<int64_t>(std::exchange(workspaceBytes, workspaceBytes + bytes)))};
}

Allocation Program::allocateTransient(Builder &b, uint64_t bytes) {
  // Small areas are not shared, which saves a barrier outside loops.
  constexpr uint64_t smallBytes = 1024;
  const bool isReused = bytes > smallBytes && bytes <= largeTransientBytes;
  Operation *parent = b.getInsertionBlock()->getParentOp();
  if (isReused || isa<LoopLikeOpInterface>(parent) ||
      parent->getParentOfType<LoopLikeOpInterface>())
    synchronize(b);
  if (bytes <= smallBytes)
    return allocate(b, bytes);
  if (!isReused) {
    Builder atStart(workspaceBase.getDefiningOp()->getNextNode());
    largeTransient = allocate(atStart, bytes);
    largeTransientBytes = bytes;
  }
  return largeTransient;
}

} // namespace tile::ir
