#include "tile/Analysis/Occupancy.h"
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Gives each stash the first room that is free until its last use, and returns the bytes of all.
uint32_t placeStashes(func::FuncOp kernel) {
  DenseMap<Operation *, unsigned> times;
  kernel.walk([&](Operation *op) { times.try_emplace(op, times.size()); });
  struct Room {
    uint32_t start, end;
    unsigned lastUse;
  };
  SmallVector<Room> taken;
  uint32_t total = 0;
  kernel.walk([&](StashOp stash) {
    llvm::erase_if(taken, [&](const Room &room) { return room.lastUse < times[stash]; });
    const uint32_t bytes = stash.getType().getBytes();
    Room room{0, 0, times[stash]};
    // A use inside a loop lasts until that loop's end, which the walk visits after its body.
    for (Operation *user : stash->getUsers())
      room.lastUse = std::max(room.lastUse, times[stash->getBlock()->findAncestorOpInBlock(*user)]);
    Room *next = taken.begin();
    for (; next != taken.end() && next->start < room.start + bytes; ++next)
      room.start = next->end;
    room.end = room.start + bytes;
    taken.insert(next, room);
    stash.setOffset(room.start);
    total = std::max(total, room.end);
  });
  return total;
}

/// What `tile-distribute` will want besides. Whatever does not fit goes to global memory.
int64_t estimateOtherBytes(func::FuncOp kernel) {
  int64_t kept = 0, exchanged = 0;
  kernel.walk([&](Operation *op) {
    if (auto scratch = dyn_cast<ScratchOp>(op))
      kept += int64_t{scratch.getElements()} * getPointeeBytes(scratch);
    if (auto convert = dyn_cast<ConvertLayoutOp>(op))
      exchanged =
          std::max(exchanged, getExchangedBytes(convert.getSource().getType(), convert.getType()));
  });
  return kept + exchanged;
}

struct Channel {
  int64_t bytes = 0;
  bool wantsStages = false;
};

SmallVector<Channel> findChannels(func::FuncOp kernel) {
  auto channels =
      llvm::map_to_vector(getChannelBytes(kernel), [](int64_t bytes) { return Channel{bytes}; });
  kernel.walk([&](ReceiveOp receive) {
    Channel &channel = channels[receive.getChannel()];
    // A tile that an inner loop uses is needed for long, and its successor not soon.
    auto loop = receive->getParentOfType<LoopLikeOpInterface>();
    channel.wantsStages |= loop && llvm::all_of(receive->getUsers(), [&](Operation *user) {
                             return user->getParentOfType<LoopLikeOpInterface>() == loop;
                           });
  });
  return channels;
}

/// The stages of a channel, before it is known that they fit. More never hurt, unless they leave
/// room for fewer blocks.
int64_t wishForStages(func::FuncOp kernel, function_ref<int64_t(int64_t)> countBytes) {
  constexpr int64_t least = 2, usual = 4, ample = 8, most = 32;
  const int64_t asked = std::clamp(getInteger(kernel, attr::numStages, usual), least, most);
  int64_t stages = std::max(asked, ample);
  if (!hasAsyncProducts(kernel))
    return 2 * countBytes(asked) > getSharedLimit(kernel) ? stages : asked;
  const Occupancy occupancy(kernel, LoaderWork::Boxes);
  const unsigned blocks = occupancy.countBlocks(countBytes(needsCompany(kernel) ? least : asked));
  while (occupancy.countBlocks(countBytes(stages)) < blocks)
    --stages;
  return stages;
}

struct AllocateSharedPass : impl::AllocateSharedPassBase<AllocateSharedPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!containsOp<StashOp, ReceiveOp>(kernel))
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Present)))
      return signalPassFailure();
    const uint32_t stashBytes = placeStashes(kernel);
    setInteger(kernel, attr::sharedBytes, stashBytes);

    const SmallVector<Channel> channels = findChannels(kernel);
    constexpr int64_t turnBytes = 64;
    auto countBytes = [&](int64_t stages) {
      // Each stage has two mbarriers of 8 bytes.
      int64_t bytes = stashBytes + (channels.empty() ? 0 : turnBytes);
      for (const Channel &channel : channels)
        bytes += (channel.wantsStages ? stages : 1) * (channel.bytes + 16);
      return bytes;
    };
    const int64_t limit = getSharedLimit(kernel), others = estimateOtherBytes(kernel);
    int64_t stages = wishForStages(kernel, [&](int64_t some) { return countBytes(some) + others; });
    while (stages > 1 && countBytes(stages) + (stages > 2 ? others : 0) > limit)
      --stages;
    if (countBytes(stages) > limit) {
      Location location = kernel.getLoc();
      kernel.walk([&](MmaOp product) { location = product.getLoc(); });
      emitError(location) << "the factors of 'dot' need " << countBytes(stages)
                          << " bytes of shared memory, but the GPU has " << limit
                          << "; use smaller tiles";
      return signalPassFailure();
    }
    const auto counts = llvm::map_to_vector(channels, [&](const Channel &channel) {
      return static_cast<int32_t>(channel.wantsStages ? stages : 1);
    });
    if (!counts.empty())
      kernel->setAttr(attr::stages, DenseI32ArrayAttr::get(&getContext(), counts));
  }
};

} // namespace
} // namespace tile::ir
