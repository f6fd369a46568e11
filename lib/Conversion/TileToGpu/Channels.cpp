#include "TileToGpu/Channels.h"

#include "TileToGpu/SharedTile.h"
#include "tile/Dialect/MmaLayouts.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tile::ir {
namespace {

constexpr int64_t mbarrierBytes = 8;

Operation *act(Builder &b, MbarrierAction action, Value address, Value value = nullptr) {
  return ThreadMbarrierOp::create(b, action, address, value ? value : b.i32(0), b.boolean(true));
}

/// One arrival for the whole warp, or for more `threads`, when all its lanes are here.
void arriveOnce(const Program &program, Builder &b, Value address, Value condition,
                int64_t threads = 1) {
  BarrierOp::create(b).setThreads(1 << laneBits);
  const Value isFirstLane = b.equal(b.bitAnd(program.thread, (1 << laneBits) - 1), 0);
  ThreadMbarrierOp::create(b, MbarrierAction::Arrive, address, b.i32(threads - 1),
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
  return {stage, at(channel.start, channel.bytes), full,
          b.add(full, channel.stages * mbarrierBytes)};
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
  // Beside `mma.sync`, TMA gains nothing. With many tiny boxes under way it can be 5 times slower.
  if (!kernel.usesWarpgroups || hasTripsWithin(10 << 10))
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

bool Channels::hasTripsWithin(int64_t bytes) const {
  const int32_t most = *llvm::max_element(getChannelStages(kernel.kernel));
  for (const Channel &channel : channels)
    bytes -= channel.stages == most ? channel.bytes : 0;
  return bytes >= 0 && !computesOnProducts(kernel.kernel);
}

/// A warp takes about as long over the addresses of a trip as the tensor cores over small tiles.
/// But a lone warp is slow to copy a large tile that turns out to be no box.
bool Channels::dealsStages(const Program &loader) const {
  return loader.threadBits > laneBits && hasTripsWithin(24 << 10);
}

class Channels::Sender {
public:
  Sender(Channels &channels, Program &loader, SendOp op, SharedType type)
      : channels(channels), loader(loader), op(op), load(op.getLoad()), type(type), b(op),
        channel(channels.channels[op.getChannel()]),
        stage(take(loader, b, channel, channel.sent, b.boolean(true))), target(type, stage.address),
        warps(1 << (loader.threadBits - laneBits)) {}

  LogicalResult send() {
    if (!canCopy(loader, load))
      return sendThroughRegisters();
    const std::optional<std::pair<Box, unsigned>> box = channels.findBox(loader, b, load);
    if (!box || box->first.mayWrap)
      channels.loaderWork = std::max(channels.loaderWork, LoaderWork::Copies);
    channel.hasBoxes |= box.has_value();
    if (!box) {
      channel.commonWaits.push_back(awaitRoom());
      copyVectors();
    } else if (channels.dealsStages(loader)) {
      sendBoxAlone(box->first, box->second);
    } else {
      sendBoxTogether(box->first, box->second);
    }
    return success();
  }

private:
  using None = SmallVector<Value>;

  /// In the first round, the phase before the first counts as ended.
  Operation *awaitRoom() {
    return act(b, MbarrierAction::Wait, stage.empty, b.bitXor(stage.parity, 1));
  }

  void publish(bool hasStored) {
    if (hasStored && channels.kernel.usesWarpgroups)
      ThreadFenceOp::create(b, Fence::Stores);
    act(b, hasStored ? MbarrierAction::Arrive : MbarrierAction::ArriveLater, stage.full);
  }

  None copyVectors() {
    const Value offset = target.getOffset(b, loader.thread, loader.layoutOf(load).threads);
    lowerCopy(
        loader, b, load, [&](uint32_t index) { return target.locate(b, offset, index); },
        [&](bool hasStored) { publish(hasStored); });
    return {};
  }

  void startBox(const Box &box, unsigned map) {
    copyBox(b, box, map, channels.mapBase, type, stage.address, stage.full);
  }

  /// All warps test the box, and the channels share out the work of starting it.
  void sendBoxTogether(const Box &box, unsigned map) {
    awaitRoom();
    b.branch(
        box.holds,
        [&] {
          b.when(b.equal(loader.getWarp(), op.getChannel() % warps), [&] { startBox(box, map); });
          return act(b, MbarrierAction::Arrive, stage.full), None();
        },
        [&] {
          // The assembler would compute a rare way's addresses ahead of the loop, and hold up the
          // first load. It does not look through a shuffle.
          const llvm::SaveAndRestore thread(
              loader.thread, box.mayWrap
                                 ? loader.thread
                                 : loader.shuffle(b, ShuffleMode::Xor, loader.thread, b.i32(0)));
          return loader.inColdBranch(b, [&] { return copyVectors(); });
        });
  }

  /// The stage's own warp stands in for all of the loader's threads.
  void sendBoxAlone(const Box &box, unsigned map) {
    constexpr int64_t lanes = 1 << laneBits;
    auto start = [&] {
      startBox(box, map);
      return arriveOnce(loader, b, stage.full, b.boolean(true), warps * lanes), None();
    };
    auto copyForAll = [&] {
      auto loop = scf::ForOp::create(b, b.i32(0), b.i32(warps * lanes), b.i32(lanes));
      const OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(loop.getBody());
      const llvm::SaveAndRestore thread(
          loader.thread, b.bitOr(loop.getInductionVar(), b.bitAnd(loader.thread, lanes - 1)));
      return loader.afresh(b, [&] { return copyVectors(); });
    };
    const Value owner = b.bitAnd(b.add(stage.number, op.getChannel() * warps / 2), warps - 1);
    b.when(b.equal(loader.getWarp(), owner), [&] {
      awaitRoom();
      b.branch(box.holds, start, copyForAll);
    });
  }

  /// The registers take only so many loads at a time.
  LogicalResult sendThroughRegisters() {
    channels.loaderWork = LoaderWork::Loads;
    const Layout layout = loader.layoutOf(load);
    const size_t vectorBits = loader.indices.getVectorBits(load),
                 inFlight = std::min(layout.registers.size(), std::max<size_t>(vectorBits + 3, 6));
    const uint32_t bits = imageOf(ArrayRef(layout.registers).drop_front(inFlight));
    for (uint32_t value : getSubsets(bits)) {
      if (failed(lowerLoads(loader, op, load, {bits, value})))
        return failure();
      if (value == 0)
        channel.commonWaits.push_back(awaitRoom());
      target.write(loader, b, load, {bits, value});
    }
    publish(true);
    return success();
  }

  Channels &channels;
  Program &loader;
  SendOp op;
  LoadOp load;
  const SharedType type;
  Builder b;
  Channel &channel;
  const Stage stage;
  const SharedTile target;
  const int64_t warps;
};

LogicalResult Channels::lowerSend(Program &loader, SendOp op) {
  const auto type = SharedType::get(
      getTileType(getShape(op.getSource().getType()), getElementTypeOrSelf(op.getSource())));
  if (!op.getLoad() || op.getChannel() >= channels.size() ||
      channels[op.getChannel()].bytes < type.getBytes())
    return op.emitError("needs the load just before it, and a 'tile.receive' of such a tile");
  loader.replaced.insert(op);
  return Sender(*this, loader, op, type).send();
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

void Channels::finish(const Program &loader) {
  // A warp that skips the stages of others may be rounds ahead, where a parity would deceive it.
  for (const Channel &channel : channels)
    for (Operation *wait : channel.commonWaits)
      if (Builder b(wait); channel.hasBoxes && dealsStages(loader))
        loader.synchronize(b);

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
