#include "ProgramSize.h"

#include "tile/Dialect/KernelAttributes.h"

#include <cstdlib>

namespace tile::ir {
namespace {

int tune(const char *name, int fallback) { const char *v = getenv(name); return v ? atoi(v) : fallback; } // TUNING

struct Workload {
  explicit Workload(func::FuncOp kernel) : bits(getLargestIndexBits(kernel)) {
    kernel.walk([&](Operation *op) {
      if (op->getNumOperands() == 0 || getIndexBits(op->getOperand(0)) != bits)
        return;
      const bool isInLoop = op->getParentOfType<LoopLikeOpInterface>() != nullptr;
      if (auto access = dyn_cast<AccessOpInterface>(op)) {
        elementBytes = std::max(elementBytes, getElementBytes(getPointeeType(access.getPointer().getType())));
        loops |= isInLoop;
      }
      if (isa<ReduceOp, ScanOp>(op))
        combines |= isInLoop || !loops;
    });
  }

  unsigned bits;
  /// Of the widest element that is loaded or stored in tiles of the largest size.
  unsigned elementBytes = 1;
  /// Whether such tiles are reduced, so that threads have to talk.
  bool combines = false;
  /// Whether they are accessed in a loop, which suggests a grid of few programs.
  bool loops = false;
};

} // namespace

unsigned getLargestIndexBits(func::FuncOp kernel) {
  unsigned bits = 0;
  kernel.walk([&](Operation *op) {
    for (Value result : op->getResults())
      bits = std::max(bits, getIndexBits(result));
  });
  return bits;
}

unsigned chooseChunkBits(func::FuncOp kernel, bool forCpu) {
  const Workload work(kernel);
  if (forCpu)
    return tune("T_CPUCHUNK", work.elementBytes == 1 ? 6 : 5);
  // A row that is reduced is used again afterwards, so it stays in registers as long as it fits.
  if (work.bits <= unsigned(tune("T_RES", 12)))
    return work.bits;
  const int threadBits = std::min<int>(work.bits + llvm::Log2_32(work.elementBytes) - tune("T_PER", 6), tune("T_MAXT", 10));
  const int bits = threadBits + tune("T_VEC", 5) - llvm::Log2_32(work.elementBytes);
  setInteger(kernel, attr::numWarps, 1 << (threadBits - 5));
  return bits;
}

unsigned chooseThreadBits(func::FuncOp kernel, unsigned vectorBits) {
  const Workload work(kernel);
  const int bits = static_cast<int>(work.bits);
  // 16 bytes a thread keep enough loads in flight.
  const int fullVector = static_cast<int>(llvm::Log2_32(16 / work.elementBytes));
  int threads = bits - fullVector;
  if (const int64_t warps = getInteger(kernel, attr::numWarps)) {
    threads = std::min<int>(bits - static_cast<int>(vectorBits), laneBits + llvm::Log2_64(warps));
  } else if (work.combines) {
    // Fewer threads have fewer partial results to exchange, and one warp needs no barrier.
    threads = threads - 1;
  } else {
    constexpr int usualBlockBits = 8;
    threads = std::min(threads, usualBlockBits + (work.loops ? 1 : 0));
  }
  threads = tune("T_THREADS", threads + tune("T_DELTA", 0));
  return std::clamp<int>(std::max<int>(threads, bits - static_cast<int>(maxRegisterBits)), 0, maxThreadBits);
}

} // namespace tile::ir
