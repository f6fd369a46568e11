#include "ChunkLoop.h"

#include "tile/Dialect/KernelAttributes.h"

namespace tile::ir {
namespace {

SmallVector<Value> reshapeAll(Builder &b, ValueRange tiles, ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(tiles, [&](Value tile) { return b.reshape(tile, shape); });
}

SmallVector<Value> loadAll(Builder &b, ValueRange addresses, ValueRange like) {
  return llvm::map_to_vector(llvm::seq(like.size()), [&](size_t i) {
    return loadStaged(b, addresses[i], getElementTypeOrSelf(like[i]));
  });
}

/// Reduces the middle dimension of `shape`, and gives flat tiles or scalars.
SmallVector<Value> reduceChunks(Builder &b, ReduceOp op, ValueRange chunks,
                                std::array<int64_t, 3> shape) {
  const int64_t kept = shape[0] * shape[2];
  if (shape[1] == 1)
    return chunks;
  auto reduce = kept > 1 ? ReduceOp::create(b, reshapeAll(b, chunks, shape), 1)
                         : ReduceOp::create(b, chunks, 0);
  IRMapping mapping;
  op.getCombiner().cloneInto(&reduce.getCombiner(), mapping);
  return kept > 1 ? reshapeAll(b, reduce.getResults(), kept)
                  : SmallVector<Value>(reduce.getResults());
}

TypedAttr getNeutralElement(Region &combiner) {
  Operation *op = &combiner.front().front();
  if (!llvm::hasNItems(combiner.front(), 2) || !isCommutative(combiner) ||
      !isa<arith::ArithDialect>(op->getDialect()) ||
      getElementBits(op->getResult(0).getType()) < 32)
    return nullptr;
  // Upstream's +0 would lose the sign of a sum of negative zeros.
  return isa<arith::AddFOp>(op) ? FloatAttr::get(op->getResult(0).getType(), -0.0)
                                : arith::getNeutralElement(op).value_or(nullptr);
}

/// The chunk whose elements all equal the first or last one along the middle dimension of `shape`.
Value repeatEnd(Builder &b, Value chunk, std::array<int64_t, 3> shape, bool isLast) {
  const Value cube = b.reshape(chunk, shape);
  auto pick = ReduceOp::create(b, cube, 1);
  {
    const OpBuilder::InsertionGuard guard(b);
    const Type element = getElementTypeOrSelf(chunk);
    Block *combiner =
        b.createBlock(&pick.getCombiner(), {}, {element, element}, {b.getLoc(), b.getLoc()});
    YieldOp::create(b, combiner->getArgument(isLast ? 1 : 0));
  }
  return b.reshape(
      b.make<BroadcastOp>(cube.getType(), b.reshape(pick.getResult(0), {shape[0], 1, shape[2]})),
      getShape(chunk.getType()));
}

} // namespace

ChunkLoop::ChunkLoop(Operation *first, unsigned bits, unsigned chunkBits, bool isReversed)
    : bits(bits), chunkBits(chunkBits), isReversed(isReversed),
      b(first->getLoc(), first->getContext()) {
  trip = b.createBlock(&body, {}, b.getI32Type(), first->getLoc())->getArgument(0);
  if (isReversed)
    trip = b.sub(b.i32((int64_t{1} << (bits - chunkBits)) - 1), trip);
}

void ChunkLoop::finish(Operation *before) {
  scf::YieldOp::create(b, yielded);
  b.setInsertionPoint(before);
  auto op =
      scf::ForOp::create(b, b.i32(0), b.i32(int64_t{1} << (bits - chunkBits)), b.i32(1), initial);
  op.getRegion().takeBody(body);
  op->setAttr(attr::chunks, b.getUnitAttr());
  for (const auto &epilogue : epilogues)
    epilogue(b, op.getResults());
}

ChunkLoop::Axis ChunkLoop::splitAxis(Value input, unsigned axis) const {
  const uint32_t all = bitsOfAxis(getShape(input.getType()), axis),
                 inChunk = all & ((1U << chunkBits) - 1);
  const int64_t inner = inChunk ? inChunk & -inChunk : 1, length = inChunk / inner + 1;
  return {inChunk, all >> chunkBits, {(int64_t{1} << chunkBits) / length / inner, length, inner}};
}

SmallVector<Value> ChunkLoop::addVariables(Operation *op, ValueRange like, TypedAttr start) {
  return llvm::map_to_vector(like.getTypes(), [&](Type type) -> Value {
    initial.push_back(start ? Builder(op).constant(type, start) : Builder(op).zero(type));
    return body.addArgument(type, op->getLoc());
  });
}

/// Most combiners have no known neutral element, so the sums start afresh where `isFirst` holds.
SmallVector<Value> ChunkLoop::accumulate(Region &combiner, ValueRange sums, ValueRange chunks,
                                         Value isFirst) {
  SmallVector<Value> results = b.combine(combiner, sums, chunks);
  for (auto [result, chunk] : llvm::zip(results, chunks))
    result = b.select(isFirst, chunk, result);
  return results;
}

Value ChunkLoop::locate(Value scratch, ArrayRef<int8_t> map, int64_t elements) {
  return makeDenseAddresses(b,
                            b.make<AddPtrOp>(scratch, b.mapIndex(trip, map.drop_front(chunkBits))),
                            ArrayRef(elements).take_front(elements > 1 ? 1 : 0));
}

void ChunkLoop::reduce(ReduceOp op, SmallVector<Value> chunks, DenseMap<Value, Value> &staged) {
  const Axis axis = splitAxis(op.getInputs().front(), op.getAxis());
  const Value position = b.bitAnd(trip, axis.inTrips), isFirst = b.equal(position, 0);
  // Consecutive trips add up in registers.
  const bool isConsecutive = (axis.inTrips & 1) != 0,
             takesAllTrips = axis.inTrips + 1 == 1U << (bits - chunkBits);
  const size_t firstVariable = yielded.size();
  if (isConsecutive) {
    const TypedAttr neutral = takesAllTrips ? getNeutralElement(op.getCombiner()) : nullptr;
    chunks = accumulate(op.getCombiner(), addVariables(op, chunks, neutral), chunks,
                        neutral ? b.boolean(false) : isFirst);
    yielded.append(chunks);
  }
  if (takesAllTrips) {
    epilogues.emplace_back([=](Builder &after, ValueRange sums) mutable {
      for (auto [result, flat] : llvm::zip(
               op.getResults(),
               reduceChunks(after, op, sums.slice(firstVariable, op.getNumResults()), axis.shape)))
        result.replaceAllUsesWith(after.reshape(flat, getShape(result.getType())));
    });
    return;
  }

  // Each trip has only a part of the results, so they gather in scratch memory.
  const auto addresses = llvm::map_to_vector(op.getResults(), [&](Value result) {
    staged[result] = allocateScratch(op->getParentOfType<func::FuncOp>(), result.getType());
    return locate(staged[result], op.getResultBits(), axis.shape[0] * axis.shape[2]);
  });
  if (axis.inTrips && !isConsecutive)
    chunks = accumulate(op.getCombiner(), loadAll(b, addresses, chunks), chunks, isFirst);
  b.when(isConsecutive ? b.equal(position, axis.inTrips) : b.boolean(true), [&] {
    for (auto [to, part] : llvm::zip(addresses, reduceChunks(b, op, chunks, axis.shape)))
      storeStaged(b, to, part);
  });
  if (getIndexBits(op.getResult(0)) <= chunkBits)
    epilogues.emplace_back([op, &staged](Builder &after, ValueRange) mutable {
      for (Value result : op.getResults()) {
        const Value scratch = staged[result];
        const Value whole =
            loadStaged(after, makeDenseAddresses(after, scratch, getShape(result.getType())),
                       getElementTypeOrSelf(result));
        result.replaceAllUsesWith(whole);
        staged[whole] = scratch;
      }
    });
}

SmallVector<Value> ChunkLoop::scan(ScanOp op, SmallVector<Value> chunks) {
  const Axis axis = splitAxis(op.getInputs().front(), op.getAxis());
  if (axis.inChunk) {
    const SmallVector<Value> cubes = reshapeAll(b, chunks, axis.shape);
    auto local = ScanOp::create(b, ValueRange(cubes).getTypes(), cubes, 1, op.getReverse());
    IRMapping mapping;
    op.getCombiner().cloneInto(&local.getCombiner(), mapping);
    chunks = reshapeAll(b, local.getResults(), int64_t{1} << chunkBits);
  }
  if (!axis.inTrips)
    return chunks;

  const Value isFirst = b.equal(b.bitAnd(trip, axis.inTrips), isReversed ? axis.inTrips : 0);
  if (axis.inTrips & 1) {
    chunks = accumulate(op.getCombiner(), addVariables(op, chunks), chunks, isFirst);
    for (Value chunk : chunks)
      yielded.push_back(axis.inChunk ? repeatEnd(b, chunk, axis.shape, !isReversed) : chunk);
    return chunks;
  }

  // The chunk before this one on the axis was several trips ago.
  const unsigned rowBits = chunkBits + llvm::countr_zero(axis.inTrips);
  BitMap row = identityBits(rowBits);
  row.resize(bits, noBit);
  const auto addresses = llvm::map_to_vector(chunks, [&](Value chunk) {
    return locate(allocateScratch(op->getParentOfType<func::FuncOp>(),
                                  getTileType(int64_t{1} << rowBits, getElementTypeOrSelf(chunk))),
                  row, int64_t{1} << chunkBits);
  });
  chunks = accumulate(op.getCombiner(), loadAll(b, addresses, chunks), chunks, isFirst);
  for (auto [to, chunk] : llvm::zip(addresses, chunks))
    storeStaged(b, to, chunk);
  return chunks;
}

} // namespace tile::ir
