#include "ProgramSize.h"

#include "tile/Dialect/KernelAttributes.h"

#include <cstdlib>

namespace tile::ir {
namespace {

int tune(const char *name, int fallback) { const char *v = getenv(name); return v ? atoi(v) : fallback; } // TUNING

struct Workload {
  explicit Workload(func::FuncOp kernel) : bits(getLargestIndexBits(kernel)) {
    kernel.walk([&](Operation *op) {
      if (auto access = dyn_cast<AccessOpInterface>(op); access && getIndexBits(access.getPointer()) == bits)
        elementBytes = std::max(elementBytes, getElementBytes(getPointeeType(access.getPointer().getType())));
      if (isa<ReduceOp, ScanOp>(op) && getIndexBits(op->getOperand(0)) == bits)
        combines = true;
    });
  }

  unsigned bits;
  /// Of the widest element that is loaded or stored in tiles of the largest size.
  unsigned elementBytes = 1;
  /// Whether such tiles are reduced, so that threads have to talk.
  bool combines = false;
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
  constexpr unsigned loopedChunkBits = 12, residentBits = 15;
  return work.bits <= (work.combines ? residentBits : loopedChunkBits + 1) ? work.bits : loopedChunkBits;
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
    threads = threads <= static_cast<int>(laneBits) ? threads : std::max<int>(laneBits, threads - 2);
  } else {
    constexpr int usualBlockBits = 8;
    threads = std::min(threads, usualBlockBits);
  }
  threads = tune("T_THREADS", threads + tune("T_DELTA", 0));
  return std::clamp<int>(std::max<int>(threads, bits - static_cast<int>(maxRegisterBits)), 0, maxThreadBits);
}

} // namespace tile::ir
