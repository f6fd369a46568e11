#include "tile/Analysis/Remarks.h"

#include "tile/Analysis/Dependence.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile::ir {

std::string explainAccess(const IndexAnalysis &indices, AccessOpInterface access) {
  const size_t contiguous = indices.getContiguousBits(access).size();
  if (const unsigned vector = indices.getVectorBits(access))
    return llvm::formatv("moves {0} elements at a time", 1 << vector);
  if (contiguous == 0)
    return "stays scalar: the addresses are not known to be consecutive";
  return llvm::formatv(
      "stays scalar: {0} addresses in a row are consecutive, but their alignment is not known",
      1 << contiguous);
}

/// Empty for an op that is as fast as it can be.
static std::string explain(const IndexAnalysis &indices, Operation *op) {
  return llvm::TypeSwitch<Operation *, std::string>(op)
      .Case<LoadOp, StoreOp>([&](auto access) -> std::string {
        const Value pointer = access.getPointer();
        if (isScratch(findBuffers(pointer).front()))
          return access.writes() ? "this tile is kept in scratch memory, not in registers" : "";
        // A tile that fits one warp takes one instruction anyway.
        if (access.signals() || getIndexBits(pointer) <= laneBits || indices.getVectorBits(access))
          return "";
        return (access.writes() ? "this store " : "this load ") + explainAccess(indices, access);
      })
      .Case([](ConvertLayoutOp convert) -> std::string {
        const int64_t bytes = getExchangedBytes(convert.getSource().getType(), convert.getType());
        if (bytes == 0)
          return "";
        return llvm::formatv("this tile of {0} bytes changes threads through shared memory, since "
                             "it is made in one layout and used in another",
                             bytes);
      })
      .Case([](MmaOp product) {
        return product.getUnit() == MmaUnit::Thread
                   ? "this dot does not use tensor cores: they take no IEEE fp32 or fp64, and need "
                     "a depth of 32 bytes"
                   : "";
      })
      .Case([](StashOp stash) {
        return stash->getParentOfType<LoopLikeOpInterface>()
                   ? "this factor of a dot is not fetched ahead: it passes through registers, and "
                     "all warps wait for it"
                   : "";
      })
      .Default(std::string());
}

SmallVector<Remark> findSlowSpots(func::FuncOp kernel) {
  const IndexAnalysis indices(kernel);
  SmallVector<Remark> remarks;
  kernel.walk([&](Operation *op) {
    if (std::string message = explain(indices, op); !message.empty())
      remarks.push_back({op->getLoc(), std::move(message)});
  });
  return remarks;
}

} // namespace tile::ir
