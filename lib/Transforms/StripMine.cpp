// Decides which ops share a loop, and where each chunk comes from. The loops are built beside the
// old ops, which end as dead code.
#include "ChunkLoop.h"
#include "ProgramSize.h"
#include "Reloading.h"
#include "tile/Analysis/Carried.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Analysis/Recomputable.h"
#include "tile/Transforms/Passes.h"

#include <map>

namespace tile::ir {

#define GEN_PASS_DEF_STRIPMINEPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// A loop that ops can still join.
struct OpenLoop : ChunkLoop {
  using ChunkLoop::ChunkLoop;

  SmallVector<AccessOpInterface> accesses;
  /// Whether it repeats a load for other elements than those of the trip.
  bool reordersLoads = false;
  /// The results that are complete only when the loop has ended.
  DenseSet<Value> late;
  /// For a tile, and the tile's bit for each of the loop's, this trip's chunk.
  std::map<std::pair<void *, BitMap>, Value> chunks;
};

bool runsBackwards(Operation *op) { return isa<ScanOp>(op) && cast<ScanOp>(op).getReverse(); }

class StripMiner {
public:
  StripMiner(func::FuncOp kernel, unsigned chunkBits, unsigned maxCost)
      : kernel(kernel), chunkBits(chunkBits), chunkShape{int64_t{1} << chunkBits}, indices(kernel),
        dependences(kernel, indices), recomputable(kernel),
        reloadable(findReloadable(kernel, chunkBits, maxCost, indices, dependences, recomputable)) {
  }

  void run() {
    visit(kernel.front());
    eraseDeadCode(kernel, replaced);
  }

private:
  /// Whether the tile is made wherever a chunk of it is needed.
  bool isOnDemand(Value value) const {
    return recomputable.contains(value) || reloadable.contains(value) ||
           value.getDefiningOp<ShapeOpInterface>();
  }

  void visit(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      unsigned bits = 0;
      for (Value value : llvm::concat<Value>(op.getResults(), op.getOperands()))
        bits = std::max(bits, getIndexBits(value));
      const bool needsLoop =
          bits > chunkBits && (op.getNumResults() != 1 || !isOnDemand(op.getResult(0)));
      if (loop && (mustFollowLoop(&op) || (needsLoop && !canJoinLoop(&op, bits))))
        std::exchange(loop, nullptr)->finish(&op);

      if (needsLoop) {
        if (!loop)
          loop = std::make_unique<OpenLoop>(&op, bits, chunkBits, runsBackwards(&op));
        addToLoop(&op);
      } else if (isa<scf::SCFDialect>(op.getDialect())) {
        for (Region &region : op.getRegions())
          for (Block &inner : region)
            visit(inner);
      }
    }
  }

  /// An op that need not follow the open loop stays before it, or joins it.
  bool mustFollowLoop(Operation *op) const {
    if (op->hasTrait<OpTrait::IsTerminator>() || isa<scf::SCFDialect>(op->getDialect()))
      return true;
    auto usesLateResult = [&](Operation *inner) {
      return llvm::any_of(inner->getOperands(),
                          [&](Value operand) { return loop->late.contains(operand); })
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    if (op->walk(usesLateResult).wasInterrupted())
      return true;
    auto access = dyn_cast<AccessOpInterface>(op);
    if (!access)
      return !leavesMemoryAlone(op);
    // Each access is compared with all in its loop, so a long kernel gets several loops.
    constexpr size_t maxAccesses = 256;
    if (loop->accesses.size() >= maxAccesses)
      return true;
    // A load that is repeated later may then take its elements in another order.
    const Dependence mostAllowed =
        loop->reordersLoads || (isa<LoadOp>(op) && reloadable.contains(op->getResult(0)))
            ? Dependence::None
            : Dependence::SameElement;
    return llvm::any_of(loop->accesses, [&](AccessOpInterface earlier) {
      return access.signals() || earlier.signals() ||
             dependences.classify(earlier, access) > mostAllowed;
    });
  }

  bool canJoinLoop(Operation *op, unsigned bits) const {
    if (isa<ReduceOp, ScanOp>(op) && runsBackwards(op) != loop->isReversed)
      return false;
    return bits == loop->bits && llvm::all_of(op->getOperands(), [&](Value value) {
             const BitMap inOrder = identityBits(bits);
             BitMap map = inOrder;
             while (auto shapeOp = value.getDefiningOp<ShapeOpInterface>()) {
               map = composeBits(map, shapeOp.getSourceBits());
               value = shapeOp->getOperand(0);
             }
             return map == inOrder || !madeInLoop.contains(value) ||
                    madeInLoop.at(value).second != loop->trip;
           });
  }

  void addToLoop(Operation *op) {
    loop->b.setLoc(op->getLoc());
    if (auto access = dyn_cast<AccessOpInterface>(op))
      loop->accesses.push_back(access);
    const BitMap inOrder = identityBits(loop->bits);
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      loop->late.insert_range(op->getResults());
      return loop->reduce(reduce, getChunks(op->getOperands(), inOrder), staged);
    }
    auto scan = dyn_cast<ScanOp>(op);
    const SmallVector<Value> chunks =
        scan ? loop->scan(scan, getChunks(op->getOperands(), inOrder))
             : SmallVector<Value>(cloneForChunk(op, inOrder)->getResults());
    for (auto [whole, chunk] : llvm::zip(op->getResults(), chunks)) {
      loop->chunks[{whole.getAsOpaquePointer(), inOrder}] = chunk;
      madeInLoop[whole] = {chunk, loop->trip};
    }
    if (!wouldOpBeTriviallyDead(op))
      replaced.insert(op);
  }

  Type getChunkType(Type type) const { return getTileType(chunkShape, getElementTypeOrSelf(type)); }

  Operation *cloneForChunk(Operation *op, ArrayRef<int8_t> map) {
    const SmallVector<Value> operands = getChunks(op->getOperands(), map);
    // A hint speaks of the dimensions of the whole tile, which a chunk does not have.
    if (isa<HintOp>(op))
      return HintOp::create(loop->b, operands.front(), nullptr, nullptr, nullptr);
    return loop->b.cloneWith(
        op, operands,
        llvm::map_to_vector(op->getResultTypes(), [&](Type type) { return getChunkType(type); }));
  }

  SmallVector<Value> getChunks(ValueRange values, ArrayRef<int8_t> map) {
    return llvm::map_to_vector(
        values, [&](Value value) { return isTile(value) ? getChunk(value, map) : value; });
  }

  Value getChunk(Value value, ArrayRef<int8_t> map) {
    Value &chunk = loop->chunks[{value.getAsOpaquePointer(), BitMap(map)}];
    if (!chunk)
      chunk = makeChunk(value, map);
    return chunk;
  }

  Value makeChunk(Value value, ArrayRef<int8_t> map) {
    Builder &b = loop->b;
    Operation *op = value.getDefiningOp();
    const Type type = getChunkType(value.getType());
    if (!isOnDemand(value)) {
      if (getIndexBits(value) <= chunkBits && imageOf(map.drop_front(chunkBits)) == 0)
        return b.rearrange(value, map.take_front(chunkBits));
      const SmallVector<int32_t> steps = getSteps(map);
      const bool isUniform = imageOf(map.take_front(chunkBits)) == 0;
      const Value chunk = loadStaged(b, getAddresses(b, stage(value), loop->trip, steps, isUniform),
                                     getElementTypeOrSelf(type));
      return isUniform ? b.splatLike(type, chunk) : chunk;
    }
    if (const TypedAttr constant = getUniformConstant(value))
      return b.constant(type, constant);
    if (auto shapeOp = dyn_cast<ShapeOpInterface>(op))
      return getChunk(op->getOperand(0), composeBits(map, shapeOp.getSourceBits()));
    if (std::optional<LinearIndex> index = getLinearIndex(op)) {
      const auto steps = llvm::map_to_vector(
          map, [&](int8_t bit) { return bit == noBit ? 0 : index->steps[bit]; });
      const Value start = b.splatLike(
          type, b.add(b.sumSteps(loop->trip, ArrayRef(steps).drop_front(chunkBits)), index->start));
      return imageOf(map.take_front(chunkBits))
                 ? b.add(IotaOp::create(b, type, ArrayRef(steps).take_front(chunkBits)), start)
                 : start;
    }
    if (auto load = dyn_cast<LoadOp>(op)) {
      loop->accesses.push_back(load);
      loop->reordersLoads |= BitMap(map) != identityBits(loop->bits);
    }
    return cloneForChunk(op, map)->getResult(0);
  }

  static SmallVector<int32_t> getSteps(ArrayRef<int8_t> map) {
    return llvm::map_to_vector(map, [](int8_t bit) { return bit == noBit ? 0 : 1 << bit; });
  }

  /// One trip's addresses in `scratch`, or only the first of them.
  Value getAddresses(Builder &b, Value scratch, Value trip, ArrayRef<int32_t> steps,
                     bool onlyFirst = false) const {
    const Value first = b.make<AddPtrOp>(scratch, b.sumSteps(trip, steps.drop_front(chunkBits)));
    return onlyFirst ? first : makeAddresses(b, first, chunkShape, steps.take_front(chunkBits));
  }

  /// Scratch memory that holds all of `value`, which is stored there as it is made.
  Value stage(Value value) {
    Value &scratch = staged[value];
    if (scratch)
      return scratch;
    scratch = allocateScratch(kernel, value.getType());
    Builder b(value.getLoc(), value.getContext());
    const auto [chunk, trip] = madeInLoop.lookup_or(value, std::pair<Value, Value>(value, nullptr));
    b.setInsertionPointAfterValue(chunk);
    storeStaged(b,
                trip ? getAddresses(b, scratch, trip, getSteps(identityBits(getIndexBits(value))))
                     : makeDenseAddresses(b, scratch, getShape(value.getType())),
                chunk);
    return scratch;
  }

  func::FuncOp kernel;
  const unsigned chunkBits;
  const SmallVector<int64_t, 1> chunkShape;
  const IndexAnalysis indices;
  const DependenceAnalysis dependences;
  const Recomputable recomputable;
  const DenseSet<Value> reloadable;

  std::unique_ptr<OpenLoop> loop;
  /// For each large tile that a loop makes, its chunk and that loop's trip count.
  DenseMap<Value, std::pair<Value, Value>> madeInLoop;
  DenseMap<Value, Value> staged;
  /// The old ops that dead code elimination would keep.
  DenseSet<Operation *> replaced;
};

struct StripMinePass : impl::StripMinePassBase<StripMinePass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();
    if (chunk == 1 || (chunk & (chunk - 1))) {
      kernel.emitError("a chunk must be a power of two, at least 2");
      return signalPassFailure();
    }
    const GpuChunk forGpu = chunk || forCpu ? GpuChunk{} : chooseGpuChunk(kernel);
    const unsigned chunkBits = chunk    ? llvm::Log2_32(chunk)
                               : forCpu ? chooseCpuChunk(kernel)
                                        : forGpu.bits;
    // Where there are chunks, the author's hint was for whole tiles.
    if (forGpu.warps)
      setInteger(kernel, attr::numWarps, forGpu.warps);
    if (getLargestIndexBits(kernel) <= chunkBits)
      return markAllAnalysesPreserved();
    stageLargeVariables(kernel, chunkBits);
    // Scratch memory is the cache on a CPU. On a GPU it is scarce, and beyond that slow.
    const bool fitsShared = int64_t{4} << getLargestIndexBits(kernel) <= getSharedLimit(kernel);
    StripMiner(kernel, chunkBits, forCpu ? 3 : fitsShared ? 12 : 36).run();
  }
};

} // namespace
} // namespace tile::ir
