#include "tile/Analysis/Carried.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Analysis/Occupancy.h"
#include "tile/Dialect/Builder.h"
#include "tile/Dialect/MmaLayouts.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_STREAMLOADSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

struct Stream {
  LoadOp load;
  /// Whether shared memory holds the transpose of what is loaded.
  bool flips;
  /// The stash that the channel takes the place of, if there is one.
  StashOp stash;
  unsigned channel = 0;
  SendOp send = nullptr;
};

int64_t getBytes(LoadOp load) { return SharedType::get(load.getType()).getBytes(); }

bool isInLoop(Operation *op) { return op->getParentOfType<LoopLikeOpInterface>() != nullptr; }

/// Whether `second` only ever runs after all runs of `first`.
bool alwaysFollows(Operation *second, Operation *first) {
  for (Operation *outer = first; !isa<func::FuncOp>(outer); outer = outer->getParentOp())
    if (Operation *other = outer->getBlock()->findAncestorOpInBlock(*second))
      return outer->isBeforeInBlock(other) && !isInLoop(outer);
  return false;
}

/// Whether the conditions and bounds of the kernel's control flow depend on the program.
bool hasUnevenTrips(func::FuncOp kernel) {
  SetVector<Value> varying;
  kernel.walk([&](Operation *op) {
    if (isa<ProgramIdOp, AccessOpInterface>(op))
      varying.insert_range(op->getResults());
  });
  for (size_t next = 0; next < varying.size(); ++next)
    for (OpOperand &use : Value(varying[next]).getUses()) {
      Operation *user = use.getOwner();
      if (const std::optional<Carried> variable = Carried::of(use))
        varying.insert_range(variable->targets());
      else if (isa<scf::ForOp, scf::ConditionOp>(user) ||
               (isa<scf::IfOp>(user) && containsOp<SendOp>(user)))
        return true;
      else
        varying.insert_range(user->getResults());
    }
  return false;
}

class Streamer {
public:
  explicit Streamer(func::FuncOp kernel)
      : kernel(kernel), indices(kernel), dependences(kernel, indices) {
    kernel.walk([&](AccessOpInterface access) {
      if (access.writes())
        writes.push_back(access);
    });
    kernel.walk([&](LoadOp load) {
      if (const std::optional<Stream> stream = findStream(load))
        add(*stream);
    });
  }

  void run() {
    if (!isWorthwhile() || !canRunApart())
      return;
    llvm::for_each(streams, addSend);
    func::FuncOp loader = makeLoader();
    for (Stream &stream : streams) {
      if (loader)
        receive(stream);
      stream.send.erase();
    }
    eraseDeadCode(kernel);
    if (!loader)
      return;
    loader.setName((kernel.getName() + ".loader").str());
    loader.setPrivate();
    SymbolTable(kernel->getParentOp()).insert(loader, std::next(kernel->getIterator()));
    setInteger(loader, attr::threads,
               std::min<int64_t>(getInteger(kernel, attr::threads), 1 << warpgroupBits));
    kernel->setAttr(attr::loader, FlatSymbolRefAttr::get(loader));
    // Company hides the start of a block, and the GPU deals out programs more evenly.
    if (!hasUnevenTrips(loader) && !needsCompany(kernel))
      kernel->setAttr(attr::persistent, UnitAttr::get(kernel.getContext()));
  }

private:
  bool mayOverwrite(AccessOpInterface write, LoadOp load) const {
    return dependences.classify(load, write) != Dependence::None;
  }

  std::optional<Stream> findStream(LoadOp load) const {
    // A later write is safe, since the kernel has received the tile by then.
    if (load.signals() || llvm::any_of(writes, [&](AccessOpInterface write) {
          return mayOverwrite(write, load) && !alwaysFollows(write, load);
        }))
      return std::nullopt;
    for (Operation *user : load->getUsers()) {
      if (auto stash = dyn_cast<StashOp>(user))
        return Stream{load, false, stash};
      // `tile-plan-dots` makes each transpose just before its stash.
      if (auto stash = dyn_cast_if_present<StashOp>(user->getNextNode());
          isTranspose(user) && stash && stash.getSource() == user->getResult(0))
        return Stream{load, true, stash};
    }
    // Other large tiles of a loop of products, such as packed weights, are worth fetching early
    // too.
    constexpr unsigned leastBits = 10;
    if (!isInLoop(load) || load->getBlock()->getOps<MmaOp>().empty() ||
        getShape(load.getType()).size() != 2 || getIndexBits(load) < leastBits ||
        getElementBytes(load.getType()) << indices.getVectorBits(load) < 4)
      return std::nullopt;
    const int8_t fastest = bitAt(indices.getContiguousBits(load), 0);
    const MatrixBits bits(load.getType());
    if (fastest == noBit || (fastest != bitAt(bits.columns, 0) && fastest != bitAt(bits.rows, 0)))
      return std::nullopt;
    return Stream{load, fastest == bitAt(bits.rows, 0), nullptr};
  }

  /// A channel is free again behind the block of its last load, as in one loop after another.
  void add(Stream stream) {
    auto *const free = llvm::find_if(lastLoads, [&](LoadOp last) {
      return getBytes(last) == getBytes(stream.load) &&
             !last->getParentOp()->isAncestor(stream.load);
    });
    stream.channel = free - lastLoads.begin();
    lastLoads.resize(std::max<size_t>(lastLoads.size(), stream.channel + 1));
    lastLoads[stream.channel] = stream.load;
    streams.push_back(stream);
  }

  /// Stashes share their memory within a block too, so a long unrolled loop keeps its stashes.
  bool isWorthwhile() const {
    const int64_t bytes = llvm::sum_of(llvm::map_range(lastLoads, getBytes));
    // A loader's few threads would wait for each gather, with no other block beside them.
    auto gains = [&](Stream stream) {
      const uint32_t plain = imageOf(indices.getContiguousBits(stream.load)) &
                             ~indices.get(stream.load.getPointer()).guardedBits();
      return isInLoop(stream.load) && (plain || indices.getVectorBits(stream.load));
    };
    return llvm::any_of(streams, gains) && bytes <= getSharedLimit(kernel) * 3 / 4 &&
           getInteger(kernel, attr::threads) < 1 << maxThreadBits;
  }

  /// The loader would not stop at a failed assertion, nor wait for another program's signal.
  bool canRunApart() const {
    return !kernel
                ->walk([](Operation *op) {
                  auto access = dyn_cast<AccessOpInterface>(op);
                  return WalkResult(failure(isa<AssertOp>(op) ||
                                            (access && access.signals() && !op->use_empty())));
                })
                .wasInterrupted();
  }

  static void addSend(Stream &stream) {
    Builder b(stream.load);
    const auto operands = llvm::map_to_vector(stream.load->getOperands(), [&](Value operand) {
      return stream.flips ? b.transpose(operand) : operand;
    });
    Operation *load = b.cloneWith(stream.load, operands, getPointeeType(operands[0].getType()));
    stream.send = SendOp::create(b, load->getResult(0), stream.channel);
  }

  /// Null if the sends need something that the kernel alone may do, or read.
  func::FuncOp makeLoader() {
    IRMapping copies;
    auto loader = cast<func::FuncOp>(kernel->clone(copies));
    DenseSet<Operation *> unwanted, unsafe;
    kernel.getBody().walk([&](Operation *op) {
      if (isa<SendOp>(op) || isa<scf::SCFDialect>(op->getDialect()))
        return;
      unwanted.insert(copies.lookup(op));
      auto load = dyn_cast<LoadOp>(op);
      if (load ? !isa<SendOp>(load->getNextNode()) &&
                     llvm::any_of(
                         writes, [&](AccessOpInterface write) { return mayOverwrite(write, load); })
               : !isMemoryEffectFree(op))
        unsafe.insert(copies.lookup(op));
    });
    DenseSet<Operation *> live = findLiveOps(loader, unwanted);
    if (llvm::any_of(unsafe, [&](Operation *op) { return live.contains(op); })) {
      loader.erase();
      return nullptr;
    }
    eraseDeadCode(loader, unwanted);
    return loader;
  }

  static void receive(Stream &stream) {
    Builder b(stream.send);
    const Type type = stream.send.getSource().getType();
    const Value shared = ReceiveOp::create(b, SharedType::get(type), stream.send.getChannel());
    if (stream.stash) {
      stream.stash.replaceAllUsesWith(shared);
      stream.stash.erase();
    }
    const Value tile = UnstashOp::create(b, type, shared);
    stream.load.replaceAllUsesWith(stream.flips ? b.transpose(tile) : tile);
  }

  func::FuncOp kernel;
  const IndexAnalysis indices;
  const DependenceAnalysis dependences;
  SmallVector<AccessOpInterface> writes;
  SmallVector<Stream> streams;
  /// For each channel.
  SmallVector<LoadOp> lastLoads;
};

struct StreamLoadsPass : impl::StreamLoadsPassBase<StreamLoadsPass> {
  void runOnOperation() override {
    for (func::FuncOp kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (!containsOp<MmaOp>(kernel) || kernel->hasAttr(attr::loader))
        continue;
      if (failed(verifyKernel(kernel, Layouts::Absent)))
        return signalPassFailure();
      Streamer(kernel).run();
    }
  }
};

} // namespace
} // namespace tile::ir
