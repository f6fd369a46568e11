// Loads, stores and atomics. A mask does not cost the wide access: each run of a thread's elements is moved
// whole where the mask covers it, and only the threads at an edge take a branch that goes element by
// element.
#include "TileToGpu/Program.h"
#include "tile/Analysis/Dependence.h"

namespace tile::ir {
namespace {

constexpr unsigned widestAccess = 16;

/// How one thread makes an access.
struct Plan {
  struct Run {
    SmallVector<uint32_t, 16> elements;
    Value isWhole;
  };

  Space space = Space::Global;
  SmallVector<Run, 4> runs;
  /// The elements of one instruction: fewer than those of a run where alignment is not known.
  size_t width = 1;
  /// Whether some run needs the slow branch; null if none ever does.
  Value hasEdge;
};

FailureOr<Space> findSpace(const Program &program, AccessOpInterface access) {
  const auto spaces = llvm::map_to_vector(findBuffers(access.getPointer()), [&](Value buffer) { return program.scratchSpaces.lookup_or(buffer, Space::Global); });
  if (!llvm::all_equal(spaces))
    return access.emitError("an access cannot choose between scratch memory and other memory at run time");
  return spaces.front();
}

FailureOr<Plan> makePlan(Program &program, Builder &b, AccessOpInterface access) {
  const FailureOr<Space> space = findSpace(program, access);
  if (failed(space))
    return failure();
  Plan plan{*space};
  const Value pointer = access.getPointer(), mask = access.getMask();
  const Layout layout = program.layoutOf(pointer);

  BitMap vector = program.indices.getContiguousBits(access);
  const unsigned bytes = getElementBytes(getPointeeType(pointer.getType()));
  vector.truncate(access.signals() ? 0 : std::min<size_t>(vector.size(), llvm::Log2_32(widestAccess / bytes)));
  vector.erase(llvm::find_if(vector, [&](int8_t bit) { return !llvm::is_contained(layout.registers, bit); }), vector.end());
  const uint32_t run = imageOf(vector);
  plan.width = size_t{1} << std::min<size_t>(vector.size(), program.indices.getVectorBits(access));

  for (uint32_t first : getSubsets(imageOf(layout.registers) & ~run)) {
    Plan::Run &next = plan.runs.emplace_back();
    for (uint32_t i : llvm::seq(1U << vector.size()))
      next.elements.push_back(first | mapIndex(i, vector));
    const Value isLinear = program.isLinear(b, pointer, first, run);
    next.isWhole = b.bitAnd(program.isAllTrue(b, mask, first, run), isLinear);
    const Value isUsed = program.mayBeTrue(b, mask, first, run);
    if (isUsed == next.isWhole || getConstantInteger(next.isWhole).value_or(0))
      continue;
    const Value isEdge = b.bitAnd(isUsed, b.bitNot(next.isWhole));
    plan.hasEdge = plan.hasEdge ? b.bitOr(plan.hasEdge, isEdge) : isEdge;
  }
  return plan;
}

SmallVector<Value> getAll(Program &program, Value tile, ArrayRef<uint32_t> elements) {
  return llvm::map_to_vector(elements, [&](uint32_t index) { return program.get(tile, index); });
}

/// Calls `access` with the elements and the address of each instruction of a whole run.
void forEachPiece(Program &program, Builder &b, Value pointer, const Plan &plan, const Plan::Run &run, function_ref<void(ArrayRef<uint32_t>, Value)> access) {
  const Value start = program.get(pointer, run.elements.front());
  for (size_t i = 0; i < run.elements.size(); i += plan.width)
    access(ArrayRef(run.elements).slice(i, plan.width), b.add(start, static_cast<int64_t>(i * getElementBytes(getPointeeType(pointer.getType())))));
}

Value loadPiece(Program &program, Builder &b, LoadOp op, Space space, ArrayRef<uint32_t> elements, Value address, Value predicate) {
  b.setLoc(op.getLoc());
  const Value other = pack(b, op.getOther() ? getAll(program, op.getOther(), elements) : SmallVector<Value>(elements.size(), b.zero(getElementTypeOrSelf(op.getType()))));
  return b.make<ThreadLoadOp>(other.getType(), SpaceAttr::get(b.getContext(), space), address, predicate, other, op.getCacheAttr(), op.getEvictionAttr(),
                              op.getIsVolatileAttr());
}

Value loadByElement(Program &program, Builder &b, LoadOp op, Space space, ArrayRef<uint32_t> elements) {
  return pack(b, llvm::map_to_vector(elements, [&](uint32_t index) {
    const Value address = program.get(op.getPointer(), index);
    return fromStored(b, loadPiece(program, b, op, space, index, address, program.isAllTrue(b, op.getMask(), index, 0)), getElementTypeOrSelf(op.getType()));
  }));
}

} // namespace

LogicalResult lowerLoads(Program &program, ArrayRef<LoadOp> loads) {
  // What the loads ask for is computed before the last of them.
  Builder b(loads.back());
  struct Piece {
    LoadOp op;
    Space space;
    SmallVector<uint32_t, 16> elements;
    bool mayBeCut;
  };
  SmallVector<Piece, 8> pieces;
  SmallVector<Value> packed;
  Value hasEdge = b.boolean(false);
  for (LoadOp op : loads) {
    const FailureOr<Plan> plan = makePlan(program, b, op);
    if (failed(plan))
      return failure();
    // Copies of a value that another program may be changing must not differ.
    const Value isReader = op.signals() ? program.isFirstCopy(b, program.layoutOf(op)) : b.boolean(true);
    for (const Plan::Run &run : plan->runs)
      forEachPiece(program, b, op.getPointer(), *plan, run, [&](ArrayRef<uint32_t> elements, Value address) {
        pieces.push_back({op, plan->space, {elements.begin(), elements.end()}, plan->hasEdge != nullptr});
        packed.push_back(loadPiece(program, b, op, plan->space, elements, address, b.bitAnd(run.isWhole, isReader)));
      });
    if (plan->hasEdge)
      hasEdge = b.bitOr(hasEdge, plan->hasEdge);
  }

  // One branch for all the loads, behind the wide ones, so that an edge waits for memory only once.
  auto reload = [&] {
    SmallVector<Value> mended = packed;
    for (auto [piece, value] : llvm::zip(pieces, mended))
      if (piece.mayBeCut)
        value = loadByElement(program, b, piece.op, piece.space, piece.elements);
    return mended;
  };
  packed = b.branch(hasEdge, [&] { return program.inColdBranch(b, reload); }, [&] { return packed; });

  DenseMap<Operation *, Held> held;
  for (auto [piece, value] : llvm::zip(pieces, packed))
    for (auto [index, element] : llvm::zip(piece.elements, unpack(b, value, getElementTypeOrSelf(piece.op.getType()))))
      held[piece.op][index] = {element};
  for (LoadOp op : loads) {
    program.setHeld(op.getResult(), op.signals() ? shareWithCopies(program, b, held[op], program.layoutOf(op)) : held[op]);
    program.replaced.insert(op);
  }
  return success();
}

LogicalResult lowerStore(Program &program, StoreOp op) {
  Builder b(op);
  const FailureOr<Plan> plan = makePlan(program, b, op);
  if (failed(plan))
    return failure();
  const Value isWriter = program.isFirstCopy(b, program.layoutOf(op.getPointer()));
  auto store = [&](ArrayRef<uint32_t> elements, Value address, Value predicate) {
    const Value value = pack(b, getAll(program, op.getValue(), elements));
    ThreadStoreOp::create(b, plan->space, address, value, predicate, op.getCacheAttr(), op.getEvictionAttr());
  };
  for (const Plan::Run &run : plan->runs)
    forEachPiece(program, b, op.getPointer(), *plan, run, [&](ArrayRef<uint32_t> elements, Value address) { store(elements, address, b.bitAnd(run.isWhole, isWriter)); });
  if (plan->hasEdge)
    b.when(b.bitAnd(plan->hasEdge, isWriter), [&] {
      program.inColdBranch(b, [&] {
        for (const Plan::Run &run : plan->runs)
          for (uint32_t index : run.elements)
            store(index, program.get(op.getPointer(), index), b.bitAnd(program.isAllTrue(b, op.getMask(), index, 0), b.bitNot(run.isWhole)));
        return SmallVector<Value>();
      });
    });
  program.replaced.insert(op);
  return success();
}

LogicalResult lowerAtomic(Program &program, AtomicOp op) {
  const FailureOr<Space> space = findSpace(program, op);
  if (failed(space))
    return failure();
  Builder b(op);
  const Layout layout = program.layoutOf(op);
  const Value isWriter = program.isFirstCopy(b, layout);
  Held held;
  for (uint32_t index : Program::getRegisters(layout)) {
    const Value value = program.get(op.getValue(), index), expected = op.getExpected() ? program.get(op.getExpected(), index) : value;
    held[index] = {ThreadAtomicOp::create(b, op.getKind(), op.getOrdering(), op.getScope(), *space, program.get(op.getPointer(), index), value, expected,
                                          b.bitAnd(program.isAllTrue(b, op.getMask(), index, 0), isWriter))};
  }
  if (!op->use_empty())
    program.setHeld(op.getResult(), shareWithCopies(program, b, held, layout));
  program.replaced.insert(op);
  return success();
}

} // namespace tile::ir
