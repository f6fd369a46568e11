// How many blocks of a kernel with `wgmma` and a loader can share a multiprocessor's registers.
#pragma once

#include "tile/Dialect/KernelAttributes.h"

namespace tile::ir {

/// How a loader mostly moves its tiles. The value is the registers that it cannot do without.
enum class LoaderWork : uint8_t { Boxes = 32, Copies = 64, Loads = 104 };

/// The registers of a thread at the start, and then in the kernel and in its loader. All threads
/// of a block start with as many, but the loader can hand some of its own over.
struct RegisterSplit {
  unsigned start, kernel, loader;
};

/// Whether a lone warpgroup computes on its products. Only other blocks can then keep the tensor
/// cores busy.
bool needsCompany(func::FuncOp kernel);

class Occupancy {
public:
  /// The kernel must have layouts.
  Occupancy(func::FuncOp kernel, LoaderWork work);

  /// The most blocks that are worth having and that fit, if each takes so much shared memory. It is
  /// at least 1.
  unsigned countBlocks(uint64_t sharedBytes) const;
  RegisterSplit splitRegisters(unsigned blocks) const;

private:
  const LoaderWork work;
  const uint64_t sharedLimit;
  const unsigned warpgroups;
  /// Estimates of a thread's registers: for one product's sums, in all, and for what is loaded
  /// beside finished sums, such as a bias or a residual.
  unsigned sums = 0, needed = 0, epilogue = 0;
};

} // namespace tile::ir
