// A loop over a tile with `n` index bits takes the low ones as a chunk, which is a 1-D tile, and the
// high ones from its trip count. The loops are built beside the old ops, which end as dead code.
#include "ProgramSize.h"
#include "Staging.h"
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
struct OpenLoop {
  OpenLoop(Operation *first, unsigned bits) : bits(bits), b(first->getLoc(), first->getContext()) {
    trip = b.createBlock(&body, {}, b.getI32Type(), first->getLoc())->getArgument(0);
  }

  unsigned bits;
  Region body;
  Builder b;
  Value trip;
  SmallVector<AccessOpInterface> accesses;
  /// The results that are complete only when the loop has ended.
  DenseSet<Value> late;
  /// For a tile, and the tile's bit for each of the loop's, this trip's chunk.
  std::map<std::pair<void *, BitMap>, Value> chunks;
  SmallVector<Value> initial, yielded;
  /// Each is called behind the loop, with its results.
  SmallVector<std::function<void(Builder &, ValueRange)>> epilogues;
};

class StripMiner {
public:
  StripMiner(func::FuncOp kernel, unsigned chunkBits)
      : kernel(kernel), chunkBits(chunkBits), chunkShape{int64_t{1} << chunkBits}, indices(kernel), dependences(kernel, indices), recomputable(kernel) {
    findReloadable();
  }

  void run() {
    visit(kernel.front());
    eraseDeadCode(kernel, replaced);
  }

private:
  /// Memory that the kernel never writes is as good a place for a tile as scratch memory.
  void findReloadable() {
    SmallVector<AccessOpInterface> writes;
    kernel.walk([&](AccessOpInterface access) {
      if (access.writes())
        writes.push_back(access);
    });
    kernel.walk([&](Operation *op) {
      if (auto extension = dyn_cast<arith::ExtFOp>(op); extension && reloadable.contains(extension.getIn()))
        reloadable.insert(extension);
      auto load = dyn_cast<LoadOp>(op);
      if (load && !load.signals() && indices.getContiguousBits(load).size() >= chunkBits &&
          llvm::all_of(op->getOperands(), [&](Value operand) { return recomputable.contains(operand); }) &&
          llvm::all_of(writes, [&](AccessOpInterface write) { return dependences.classify(load, write) == Dependence::None; }))
        reloadable.insert(load);
    });
  }

  /// Whether the tile is made wherever a chunk of it is needed.
  bool isOnDemand(Value value) const { return recomputable.contains(value) || reloadable.contains(value) || value.getDefiningOp<ShapeOpInterface>(); }

  void visit(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      unsigned bits = 0;
      for (Value value : llvm::concat<Value>(op.getResults(), op.getOperands()))
        bits = std::max(bits, getIndexBits(value));
      const bool needsLoop = bits > chunkBits && !(op.getNumResults() == 1 && isOnDemand(op.getResult(0)));
      if (loop && (mustFollowLoop(&op) || (needsLoop && !canJoinLoop(&op, bits))))
        closeLoop(&op);

      if (needsLoop) {
        if (!loop)
          loop = std::make_unique<OpenLoop>(&op, bits);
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
      return llvm::any_of(inner->getOperands(), [&](Value operand) { return loop->late.contains(operand); }) ? WalkResult::interrupt() : WalkResult::advance();
    };
    if (op->walk(usesLateResult).wasInterrupted())
      return true;
    auto access = dyn_cast<AccessOpInterface>(op);
    if (!access)
      return !isMemoryEffectFree(op);
    return llvm::any_of(loop->accesses, [&](AccessOpInterface earlier) {
      return access.signals() || earlier.signals() || dependences.classify(earlier, access) == Dependence::Unknown;
    });
  }

  bool canJoinLoop(Operation *op, unsigned bits) const {
    return bits == loop->bits && llvm::all_of(op->getOperands(), [&](Value value) {
      const BitMap inOrder = identityBits(bits);
      BitMap map = inOrder;
      while (auto shapeOp = value.getDefiningOp<ShapeOpInterface>()) {
        map = composeBits(map, shapeOp.getSourceBits());
        value = shapeOp->getOperand(0);
      }
      return map == inOrder || !madeInLoop.contains(value) || madeInLoop.at(value).second != loop->trip;
    });
  }

  void closeLoop(Operation *before) {
    Builder b(before);
    scf::YieldOp::create(loop->b, loop->yielded);
    auto op = scf::ForOp::create(b, b.i32(0), b.i32(int64_t{1} << (loop->bits - chunkBits)), b.i32(1), loop->initial);
    op.getRegion().takeBody(loop->body);
    for (const auto &epilogue : loop->epilogues)
      epilogue(b, op.getResults());
    loop.reset();
  }

  void addToLoop(Operation *op) {
    loop->b.setLoc(op->getLoc());
    if (auto access = dyn_cast<AccessOpInterface>(op))
      loop->accesses.push_back(access);
    const BitMap inOrder = identityBits(loop->bits);
    if (auto reduce = dyn_cast<ReduceOp>(op))
      return addReduction(reduce, getChunks(op->getOperands(), inOrder));
    for (auto [whole, chunk] : llvm::zip(op->getResults(), cloneForChunk(op, inOrder)->getResults())) {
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
    return loop->b.cloneWith(op, operands, llvm::map_to_vector(op->getResultTypes(), [&](Type type) { return getChunkType(type); }));
  }

  SmallVector<Value> getChunks(ValueRange values, ArrayRef<int8_t> map) {
    return llvm::map_to_vector(values, [&](Value value) { return isTile(value) ? getChunk(value, map) : value; });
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
      const Value chunk = loadStaged(b, getAddresses(b, stage(value), loop->trip, steps, isUniform), getElementTypeOrSelf(type));
      return isUniform ? b.splatLike(type, chunk) : chunk;
    }
    if (const TypedAttr constant = getUniformConstant(value))
      return b.constant(type, constant);
    if (auto shapeOp = dyn_cast<ShapeOpInterface>(op))
      return getChunk(op->getOperand(0), composeBits(map, shapeOp.getSourceBits()));
    if (std::optional<LinearIndex> index = getLinearIndex(op)) {
      const auto steps = llvm::map_to_vector(map, [&](int8_t bit) { return bit == noBit ? 0 : index->steps[bit]; });
      const Value start = b.splatLike(type, b.add(b.sumSteps(loop->trip, ArrayRef(steps).drop_front(chunkBits)), index->start));
      return imageOf(map.take_front(chunkBits)) ? b.add(IotaOp::create(b, type, ArrayRef(steps).take_front(chunkBits)), start) : start;
    }
    return cloneForChunk(op, map)->getResult(0);
  }

  static SmallVector<int32_t> getSteps(ArrayRef<int8_t> map) {
    return llvm::map_to_vector(map, [](int8_t bit) { return bit == noBit ? 0 : 1 << bit; });
  }

  /// One trip's addresses in `scratch`, or only the first of them.
  Value getAddresses(Builder &b, Value scratch, Value trip, ArrayRef<int32_t> steps, bool onlyFirst = false) const {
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
    storeStaged(b, trip ? getAddresses(b, scratch, trip, getSteps(identityBits(getIndexBits(value)))) : makeDenseAddresses(b, scratch, getShape(value.getType())), chunk);
    return scratch;
  }

  /// Reduces the bits `axis` of each chunk, and gives flat tiles or scalars.
  SmallVector<Value> reduceChunks(Builder &b, ReduceOp op, SmallVector<Value> chunks, uint32_t axis) const {
    if (!axis)
      return chunks;
    const int64_t inner = axis & -axis, length = axis / inner + 1, kept = chunkShape.front() / length;
    if (kept > 1)
      for (Value &chunk : chunks)
        chunk = b.reshape(chunk, {kept / inner, length, inner});
    auto reduce = ReduceOp::create(b, chunks, kept > 1 ? 1 : 0);
    IRMapping mapping;
    op.getCombiner().cloneInto(&reduce.getCombiner(), mapping);
    return llvm::map_to_vector(reduce.getResults(), [&](Value result) { return kept > 1 ? b.reshape(result, kept) : result; });
  }

  /// Combines `chunks` into `sums`, which start afresh where `isFirst` holds.
  SmallVector<Value> accumulate(ReduceOp op, ValueRange sums, ValueRange chunks, Value isFirst) {
    SmallVector<Value> results = loop->b.combine(op.getCombiner(), sums, chunks);
    for (auto [result, chunk] : llvm::zip(results, chunks))
      result = loop->b.select(isFirst, chunk, result);
    return results;
  }

  SmallVector<Value> accumulateInRegisters(ReduceOp op, ValueRange chunks, Value isFirst) {
    Builder outside(op);
    SmallVector<Value> sums;
    for (Value chunk : chunks) {
      loop->initial.push_back(outside.zero(chunk.getType()));
      sums.push_back(loop->body.addArgument(chunk.getType(), op.getLoc()));
    }
    sums = accumulate(op, sums, chunks, isFirst);
    llvm::append_range(loop->yielded, sums);
    return sums;
  }

  void addReduction(ReduceOp op, SmallVector<Value> chunks) {
    Builder &b = loop->b;
    const BitMap resultBits = op.getResultBits();
    const uint32_t axis = bitsOfAxis(getShape(op.getInputs().front().getType()), op.getAxis());
    const uint32_t inChunk = axis & (chunkShape.front() - 1), inTrips = axis >> chunkBits;
    const Value position = b.bitAnd(loop->trip, inTrips), isFirst = b.equal(position, 0);
    loop->late.insert_range(op.getResults());

    if (inTrips + 1 == 1U << (loop->bits - chunkBits)) {
      const size_t first = loop->yielded.size();
      accumulateInRegisters(op, chunks, isFirst);
      loop->epilogues.emplace_back([=, this](Builder &after, ValueRange sums) mutable {
        for (auto [result, flat] : llvm::zip(op.getResults(), reduceChunks(after, op, sums.slice(first, op.getNumResults()), inChunk)))
          result.replaceAllUsesWith(after.reshape(flat, getShape(result.getType())));
      });
      return;
    }

    // Each trip has a part of the results, which gather in scratch memory.
    const int64_t kept = chunkShape.front() >> llvm::popcount(inChunk);
    const Value offset = b.mapIndex(loop->trip, ArrayRef(resultBits).drop_front(chunkBits));
    const auto addresses = llvm::map_to_vector(op.getResults(), [&](Value result) {
      const Value scratch = staged[result] = allocateScratch(kernel, result.getType());
      return makeDenseAddresses(b, b.make<AddPtrOp>(scratch, offset), ArrayRef(kept).take_front(kept > 1 ? 1 : 0));
    });
    if (inTrips & 1) {
      chunks = accumulateInRegisters(op, chunks, isFirst);
    } else if (inTrips) {
      const auto sums = llvm::map_to_vector(llvm::zip(addresses, chunks), [&](auto pair) { return loadStaged(b, std::get<0>(pair), getElementTypeOrSelf(std::get<1>(pair))); });
      chunks = accumulate(op, sums, chunks, isFirst);
    }
    b.when(inTrips & 1 ? b.equal(position, inTrips) : b.boolean(true), [&] {
      for (auto [to, part] : llvm::zip(addresses, reduceChunks(b, op, chunks, inChunk)))
        storeStaged(b, to, part);
    });
    if (getIndexBits(op.getResult(0)) <= chunkBits)
      loop->epilogues.emplace_back([=, this](Builder &after, ValueRange) mutable {
        for (Value result : op.getResults()) {
          const Value scratch = staged[result];
          const Value whole = loadStaged(after, makeDenseAddresses(after, scratch, getShape(result.getType())), getElementTypeOrSelf(result));
          result.replaceAllUsesWith(whole);
          staged[whole] = scratch;
        }
      });
  }

  func::FuncOp kernel;
  const unsigned chunkBits;
  const SmallVector<int64_t, 1> chunkShape;
  const IndexAnalysis indices;
  const DependenceAnalysis dependences;
  const Recomputable recomputable;
  DenseSet<Value> reloadable;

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
    const unsigned chunkBits = chunk ? llvm::Log2_32(chunk) : chooseChunkBits(kernel, forCpu);
    if (getLargestIndexBits(kernel) <= chunkBits)
      return markAllAnalysesPreserved();
    stageLargeVariables(kernel, chunkBits);
    StripMiner(kernel, chunkBits).run();
  }
};

} // namespace
} // namespace tile::ir
