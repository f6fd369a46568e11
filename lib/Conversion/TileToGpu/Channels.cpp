#include "TileToGpu/Channels.h"

#include "TileToGpu/SharedTile.h"
#include "tile/Dialect/MmaLayouts.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tile::ir {
namespace {

constexpr int64_t mbarrierBytes = 8;

void act(Builder &b, MbarrierAction action, Value address, Value value = nullptr) {
  ThreadMbarrierOp::create(b, action, address, value ? value : b.i32(0), b.boolean(true));
}

/// One arrival for the whole warp, when all its lanes are here.
void arriveOnce(const Program &program, Builder &b, Value address, Value condition) {
  BarrierOp::create(b).setThreads(1 << laneBits);
  const Value isFirstLane = b.equal(b.bitAnd(program.thread, (1 << laneBits) - 1), 0);
  ThreadMbarrierOp::create(b, MbarrierAction::Arrive, address, b.i32(0),
                           b.bitAnd(condition, isFirstLane));
}

} // namespace

Channels::Channels(Program &kernel) : kernel(kernel) {
  auto reserve = [&](int64_t bytes) {
    return static_cast<int64_t>(std::exchange(kernel.sharedBytes, kernel.sharedBytes + bytes));
  };
  for (auto [stages, bytes] :
       llvm::zip(getChannelStages(kernel.kernel), getChannelBytes(kernel.kernel))) {
    channels.push_back({stages});
    channels.back().bytes = bytes;
  }
  for (Channel &channel : channels)
    channel.start = reserve(channel.stages * channel.bytes);
  for (Channel &channel : channels)
    channel.barriers = reserve(2 * channel.stages * mbarrierBytes);
  if (containsOp<TurnOp>(kernel.kernel)) {
    turns.stages = 1 << (kernel.threadBits - warpgroupBits);
    turns.barriers = reserve(2 * turns.stages * mbarrierBytes);
  }
}

Channels::Stage Channels::locate(Builder &b, Value sharedBase, const Channel &channel,
                                 Value stage) {
  auto at = [&](int64_t start, int64_t step) {
    return b.add(b.add(sharedBase, b.resize(b.mul(stage, step), 64, false)), start);
  };
  const Value full = at(channel.barriers, mbarrierBytes);
  return {at(channel.start, channel.bytes), full, b.add(full, channel.stages * mbarrierBytes)};
}

Channels::Stage Channels::take(Program &program, Builder &b, const Channel &channel, Cursor &cursor,
                               Value condition) {
  if (!cursor.stage)
    cursor = {program.addVariable(), program.addVariable()};
  const Value stage = channel.stages > 1 ? LLVM::LoadOp::create(b, b.getI32Type(), cursor.stage)
                                         : b.i32(0),
              parity = LLVM::LoadOp::create(b, b.getI32Type(), cursor.parity);
  const Value next = b.add(stage, b.resize(condition, 32, false)),
              wraps = b.equal(next, channel.stages);
  LLVM::StoreOp::create(b, b.select(wraps, b.i32(0), next), cursor.stage);
  LLVM::StoreOp::create(b, b.bitXor(parity, b.resize(wraps, 32, false)), cursor.parity);
  Stage taken = locate(b, program.sharedBase, channel, stage);
  taken.parity = parity;
  return taken;
}

void Channels::initialize(Builder &b, Value thread, unsigned loaderThreads) const {
  const Value base = SharedBaseOp::create(b);
  // The hardware starts one mbarrier at a time for a whole warp, so the rings share out the warps.
  const int64_t warps = 1 << (kernel.threadBits - laneBits);
  int64_t rings = 0;
  auto initializeRing = [&](const Channel &ring, int64_t fillers) {
    b.when(b.equal(thread, rings++ % warps << laneBits), [&] {
      for (int64_t i : llvm::seq(ring.stages)) {
        const Stage stage = locate(b, base, ring, b.i32(i));
        act(b, MbarrierAction::Init, stage.full, b.i32(fillers));
        act(b, MbarrierAction::Init, stage.empty, b.i32(warps));
      }
    });
  };
  for (const Channel &channel : channels)
    initializeRing(channel, loaderThreads);
  if (turns.stages)
    initializeRing(turns, 1 << (warpgroupBits - laneBits));
}

std::optional<std::pair<Box, unsigned>> Channels::findBox(Program &loader, Builder &b,
                                                          LoadOp load) {
  if (getInteger(loader.kernel, attr::arch) != hopperArch)
    return std::nullopt;
  if (!boxes)
    boxes.emplace(loader.kernel);
  const std::optional<Box> box = boxes->find(b, load);
  const size_t map = box ? llvm::find(tensorMaps, box->map) - tensorMaps.begin() : 0;
  if (!box || map == LaunchDescriptor::maxTensorMaps)
    return std::nullopt;
  if (!mapBase) {
    Builder atStart(&loader.kernel.front().front());
    mapBase =
        UnrealizedConversionCastOp::create(atStart, b.getI64Type(), ValueRange()).getResult(0);
  }
  if (map == tensorMaps.size())
    tensorMaps.push_back(box->map);
  return std::pair(*box, map);
}

LogicalResult Channels::lowerSend(Program &loader, SendOp op) {
  LoadOp load = op.getLoad();
  const auto type = SharedType::get(
      getTileType(getShape(op.getSource().getType()), getElementTypeOrSelf(op.getSource())));
  if (!load || op.getChannel() >= channels.size() ||
      channels[op.getChannel()].bytes < type.getBytes())
    return op.emitError("needs the load just before it, and a 'tile.receive' of such a tile");
  Builder b(op);
  Channel &channel = channels[op.getChannel()];
  const Stage stage = take(loader, b, channel, channel.sent, b.boolean(true));
  const SharedTile target(type, stage.address);
  // In the first round, the phase before the first counts as ended.
  auto awaitRoom = [&] { act(b, MbarrierAction::Wait, stage.empty, b.bitXor(stage.parity, 1)); };
  auto publish = [&](bool hasStored) {
    if (hasStored && kernel.usesWarpgroups)
      ThreadFenceOp::create(b, Fence::Stores);
    act(b, hasStored ? MbarrierAction::Arrive : MbarrierAction::ArriveLater, stage.full);
  };
  loader.replaced.insert(op);

  const Layout layout = loader.layoutOf(load);
  if (canCopy(loader, load)) {
    auto copyVectors = [&] {
      const Value offset = target.getOffset(b, loader.thread, layout.threads);
      lowerCopy(
          loader, b, load, [&](uint32_t index) { return target.locate(b, offset, index); },
          publish);
      return SmallVector<Value>();
    };
    const std::optional<std::pair<Box, unsigned>> box = findBox(loader, b, load);
    sendsOnlyBoxes &= box && !box->first.mayWrap;
    awaitRoom();
    if (!box)
      return copyVectors(), success();
    channel.hasBoxes = true;
    b.branch(
        box->first.holds,
        [&] {
          // The channels share out the warps, since a lone warp takes long over its addresses.
          b.when(b.equal(loader.getWarp(), op.getChannel() % (1 << (loader.threadBits - laneBits))),
                 [&] {
                   copyBox(b, box->first, box->second, mapBase, type, stage.address, stage.full);
                 });
          return act(b, MbarrierAction::Arrive, stage.full), SmallVector<Value>();
        },
        [&] {
          // The assembler would compute a rare way's addresses ahead of the loop, and hold up the
          // first load. It does not look through a shuffle.
          const llvm::SaveAndRestore thread(
              loader.thread, box->first.mayWrap
                                 ? loader.thread
                                 : loader.shuffle(b, ShuffleMode::Xor, loader.thread, b.i32(0)));
          return loader.inColdBranch(b, copyVectors);
        });
    return success();
  }
  sendsOnlyBoxes = false;
  // The registers take only so many loads at a time.
  const size_t vectorBits = loader.indices.getVectorBits(load),
               inFlight = std::min(layout.registers.size(), std::max<size_t>(vectorBits + 3, 6));
  const uint32_t bits = imageOf(ArrayRef(layout.registers).drop_front(inFlight));
  for (uint32_t value : getSubsets(bits)) {
    if (failed(lowerLoads(loader, op, load, {bits, value})))
      return failure();
    if (value == 0)
      awaitRoom();
    target.write(loader, b, load, {bits, value});
  }
  publish(true);
  return success();
}

void Channels::lowerReceive(ReceiveOp op) {
  Builder b(op);
  Channel &channel = channels[op.getChannel()];
  const Stage stage = take(kernel, b, channel, channel.received, b.boolean(true));
  act(b, MbarrierAction::Wait, stage.full, stage.parity);
  // As in Triton's code, no proxy fence lies between a finished `cp.async` and `wgmma`.
  kernel.sharedTiles[op] = stage.address;
  channel.isLoaded |= llvm::any_of(op->getUsers(), [](Operation *user) {
    auto product = dyn_cast<MmaOp>(user);
    return !product || !product.isAsync();
  });
  kernel.replaced.insert(op);
}

void Channels::lowerRelease(ReleaseOp op) {
  // Its code goes behind the releases that follow at once, so that one fence serves them all.
  Operation *next = op;
  while (isa<ReleaseOp>(next))
    next = next->getNextNode();
  Builder b(op.getLoc(), next);
  releases.push_back(op);
  Channel &channel = channels[op.getChannel()];
  const Stage stage = take(kernel, b, channel, channel.released, op.getCondition());
  arriveOnce(kernel, b, stage.empty, op.getCondition());
  kernel.replaced.insert(op);
}

void Channels::lowerTurn(TurnOp op) {
  Builder b(op);
  const Value group = b.shift(kernel.getWarp(), int{laneBits} - int{warpgroupBits});
  auto getBarrier = [&](Value of) { return locate(b, kernel.sharedBase, turns, of).full; };
  if (op.getPass()) {
    arriveOnce(kernel, b, getBarrier(b.bitAnd(b.add(group, 1), turns.stages - 1)), b.boolean(true));
  } else {
    // The first warpgroup starts with the turn.
    const Value parity = take(kernel, b, Channel{1}, turns.received, b.boolean(true)).parity;
    act(b, MbarrierAction::Wait, getBarrier(group),
        b.bitXor(parity, b.resize(b.equal(group, 0), 32, false)));
  }
  kernel.replaced.insert(op);
}

void Channels::finish() {
  // An arrival can overtake the thread's loads from shared memory, and TMA then overwrites what
  // they have yet to read.
  Operation *fenced = nullptr;
  for (ReleaseOp release : releases) {
    const Channel &channel = channels[release.getChannel()];
    if (fenced && fenced->getNextNode() == release) {
      fenced = release;
    } else if (channel.isLoaded && channel.hasBoxes) {
      Builder b(release);
      ThreadFenceOp::create(b, Fence::Loads);
      fenced = release;
    }
  }
}

} // namespace tile::ir
