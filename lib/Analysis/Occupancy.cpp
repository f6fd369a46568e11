#include "tile/Analysis/Occupancy.h"

#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

/// The registers of a multiprocessor for each thread of a warpgroup, and what a thread can have.
constexpr unsigned inAll = 512, most = 248, unit = 8;

unsigned countRegisters(Value value) {
  return getLayout(value.getType()).value_or(Layout()).registerCount();
}

/// The most registers that the products of one block take, with the other large tiles it passes on.
unsigned estimateProducts(func::FuncOp kernel) {
  DenseMap<Block *, unsigned> held;
  kernel.walk([&](MmaOp op) {
    held[op->getBlock()] += countRegisters(op) + countRegisters(op.getA()) / 2;
  });
  constexpr unsigned large = 8;
  unsigned peak = 0;
  for (auto [block, registers] : held) {
    for (Value passed : block->getTerminator()->getOperands())
      if (countRegisters(passed) >= large &&
          !isa_and_present<MmaOp, MmaWaitOp>(passed.getDefiningOp()))
        registers += countRegisters(passed);
    peak = std::max(peak, registers);
  }
  return peak;
}

} // namespace

bool needsCompany(func::FuncOp kernel) {
  return getInteger(kernel, attr::threads) == 1 << warpgroupBits && hasAsyncProducts(kernel) &&
         computesOnProducts(kernel);
}

Occupancy::Occupancy(func::FuncOp kernel, LoaderWork work)
    : work(work), sharedLimit(getSharedLimit(kernel)),
      warpgroups(std::max<int64_t>(getInteger(kernel, attr::threads) >> warpgroupBits, 1)) {
  constexpr unsigned besideProducts = 48;
  needed = estimateProducts(kernel) + besideProducts;
  kernel.walk([&](Operation *op) {
    if (auto product = dyn_cast<MmaOp>(op))
      sums = std::max(sums, countRegisters(product));
    if (auto load = dyn_cast<LoadOp>(op); load && sums && op->getBlock()->getOps<MmaOp>().empty())
      epilogue += countRegisters(load) * getElementBytes(load.getType()) / 4;
  });
}

unsigned Occupancy::countBlocks(uint64_t sharedBytes) const {
  // A warpgroup waits for each of its products, so it needs others beside it.
  for (unsigned blocks = warpgroups == 1 ? 3 : 2; blocks > 1; --blocks) {
    // The assembler fits each instruction into the registers that a thread has at the start.
    constexpr unsigned besideSums = 32;
    const RegisterSplit split = splitRegisters(blocks);
    if (blocks * (sharedBytes + SharedType::alignment) <= sharedLimit && split.kernel >= needed &&
        split.loader >= llvm::to_underlying(work) && split.start >= sums + besideSums)
      return blocks;
  }
  return 1;
}

RegisterSplit Occupancy::splitRegisters(unsigned blocks) const {
  const unsigned start = std::min(llvm::alignDown(inAll / blocks / (warpgroups + 1), unit), most),
                 total = start * (warpgroups + 1);
  auto leaving = [&](unsigned ofLoader) {
    return (total - std::min(total, ofLoader)) / warpgroups;
  };
  const unsigned least = std::min(needed + unit, leaving(llvm::to_underlying(LoaderWork::Boxes)));
  if (least <= start)
    return {start, start, start};
  // A spilled load is waited for at once, so an epilogue gets what the loader can do without.
  const unsigned usualOfLoader =
      work == LoaderWork::Boxes ? 56 : llvm::to_underlying(LoaderWork::Loads);
  const unsigned kernel = llvm::alignDown(
      std::min(std::max(least, std::min(least + epilogue, leaving(usualOfLoader))), most), unit);
  return {start, kernel, total - warpgroups * kernel};
}

} // namespace tile::ir
