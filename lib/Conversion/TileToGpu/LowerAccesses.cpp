// Loads, stores, copies and atomics. A mask does not cost the wide access: each run of a thread's
// elements is moved whole where the mask covers it, and only the threads at an edge take a branch
// for the rest.
#include "TileToGpu/Prefixes.h"
#include "TileToGpu/Program.h"
#include "tile/Analysis/Dependence.h"

#include <deque>

namespace tile::ir {
namespace {

/// The elements of one instruction.
struct Piece {
  SmallVector<uint32_t, 16> elements;
  Value address;
  /// Whether the instruction runs, and whether only some of its elements are accessed instead. The
  /// second is null if that cannot be.
  Value isWhole, isCut;
  /// Whether its addresses are consecutive.
  Value isLinear;
  /// Set if a cut can only leave the first elements.
  arith::CmpIOp range;
  uint32_t rangeIndex = 0;
  /// Pieces of an access with one number cover different parts of the range, so at most one is cut.
  size_t rivalry = 0;
};

class Access;

/// A piece, and what its instruction loaded or stores.
struct Moved {
  Access *access;
  const Piece *piece;
  Value packed;
};
using Rivals = SmallVector<Moved *, 4>;

Value isAnyCut(Builder &b, ArrayRef<Moved *> all) {
  Value isCut = b.boolean(false);
  for (Value condition : llvm::SmallSetVector<Value, 8>(
           llvm::from_range,
           llvm::map_range(all, [](Moved *moved) { return moved->piece->isCut; })))
    isCut = b.bitOr(condition, isCut);
  return isCut;
}

/// The consecutive bits of an access, up to `most`, as far as they are among `held`.
BitMap findVector(const Program &program, AccessOpInterface op, uint32_t held, size_t most) {
  const BitMap contiguous = program.indices.getContiguousBits(op);
  return BitMap(ArrayRef(contiguous).take_front(most).take_while([&](int8_t bit) {
    return held >> bit & 1;
  }));
}

class Access {
public:
  Access(Program &program, Builder &b, AccessOpInterface op, Space space, Slice slice)
      : op(op), program(program), b(b), space(space),
        element(getElementTypeOrSelf(getPointeeType(op.getPointer().getType()))) {
    const Layout layout = program.layoutOf(op.getPointer());
    // The ends of a rotated row are sure to be cut, so a way for whole runs would only add code.
    const bool isScalar = op.signals() || (program.kernel->hasAttr(attr::rotated) &&
                                           program.indices.get(op.getPointer()).guardedBits());
    const BitMap vector =
        findVector(program, op, imageOf(layout.registers) & ~slice.bits,
                   isScalar ? 0 : llvm::Log2_32(widestAccess / getElementBytes(element)));
    if (auto load = dyn_cast<LoadOp>(op.getOperation()); load && !op.signals()) {
      repeated = imageOf(layout.registers) & ~slice.bits;
      for (Value operand : load->getOperands()) {
        const IndexFacts facts = program.indices.get(operand);
        if (!getUniformConstant(operand))
          repeated &= facts.uniformBits() & ~facts.guardedBits();
      }
    }
    for (uint32_t first : getSubsets(imageOf(layout.registers) & ~imageOf(vector) & ~repeated))
      if (slice.contains(first))
        addRun(first, vector);
    findRivals();
  }

  Value load(const Piece &piece, Value predicate) {
    return load(piece.address, predicate, getOthers(piece.elements));
  }
  void store(const Piece &piece, Value packed, Value predicate) {
    store(piece.address, packed, predicate);
  }

  /// What each piece holds, whether it is cut or not. Rivals share their instructions.
  SmallVector<Value> loadCut(const Rivals &rivals, bool isInPlace) {
    if (!rivals.front()->piece->range)
      return {loadElements(*rivals.front()->piece)};
    isInPlace &= rivals.size() == 1;
    const Value start = isInPlace ? rivals.front()->packed : pickCut(rivals, [&](const Moved &one) {
      return getOthers(one.piece->elements);
    });
    const Value address = pickAddress(rivals),
                cut = loadPrefix(
                    b, address, countBytes(rivals), start, getElementBytes(element),
                    [&](Value at, Value when, Value other) { return load(at, when, other); });
    return llvm::map_to_vector(rivals, [&](const Moved *one) {
      return isInPlace ? cut : b.select(one->piece->isCut, cut, one->packed);
    });
  }

  Value loadElements(const Piece &piece) {
    return pack(b, llvm::map_to_vector(piece.elements, [&](uint32_t index) {
                  const Value address = program.get(op.getPointer(), index),
                              isUsed = program.isAllTrue(b, op.getMask(), index, 0);
                  return fromStored(b, load(address, isUsed, getOthers(index)), element);
                }));
  }

  void storeCut(const Rivals &rivals) {
    const Piece &piece = *rivals.front()->piece;
    const Value packed = pickCut(rivals, [](const Moved &one) { return one.packed; });
    if (piece.range) {
      const Value address = pickAddress(rivals);
      return storePrefix(b, address, countBytes(rivals), packed, getElementBytes(element),
                         [&](Value at, Value value, Value when) { store(at, value, when); });
    }
    for (auto [index, value] : llvm::zip(piece.elements, unpack(b, packed, element))) {
      const Value address = program.get(op.getPointer(), index);
      store(address, toStored(b, value),
            b.bitAnd(program.isAllTrue(b, op.getMask(), index, 0), piece.isCut));
    }
  }

  /// True if `piece.isCut` is, and the same for more pieces.
  Value mayBeCut(const Piece &piece) {
    const uint32_t run = piece.elements.front() ^ piece.elements.back();
    if (arith::CmpIOp range = piece.range) {
      const uint32_t last = imageOf(ArrayRef(program.indices.get(range.getLhs()).risingBits(1))
                                        .take_front(llvm::popcount(run)));
      return b.bitXor(program.get(range, piece.rangeIndex),
                      program.get(range, piece.rangeIndex | last));
    }
    const IndexFacts mask = op.getMask() ? program.indices.get(op.getMask()) : IndexFacts();
    return op.getMask() && (run & (~mask.uniformBits() | mask.guardedBits()))
               ? piece.isCut
               : b.bitNot(piece.isLinear);
  }

  /// Zero unless a piece is cut.
  Value countBytes(const Rivals &rivals) {
    arith::CmpIOp range = rivals.front()->piece->range;
    const Value bound = program.get(range.getRhs(), rivals.front()->piece->rangeIndex),
                start = pickCut(rivals, [&](const Moved &one) {
                  return program.get(range.getLhs(), one.piece->rangeIndex);
                });
    const Value count = b.resize(b.sub(bound, start), 32, true);
    const Value bytes = b.mul(count, getElementBytes(element));
    return b.select(isAnyCut(b, rivals), bytes, b.i32(0));
  }

  AccessOpInterface op;
  SmallVector<Piece, 4> pieces;
  /// The register bits along which a load reads one element over and over. They get no pieces.
  uint32_t repeated = 0;

private:
  /// A run whose alignment is not known shares its tests and its address, but takes several
  /// instructions.
  void addRun(uint32_t first, ArrayRef<int8_t> vector) {
    const Value pointer = op.getPointer(), mask = op.getMask();
    const uint32_t run = imageOf(vector), length = 1U << vector.size(),
                   width = std::min(length, 1U << program.indices.getVectorBits(op));
    const Value isLinear = program.isLinear(b, pointer, first, run);
    Piece piece;
    const Value isAllUsed = program.isAllTrue(b, mask, first, run);
    piece.isWhole = b.bitAnd(isAllUsed, isLinear);
    const Value isUsed = program.mayBeTrue(b, mask, first, run);
    if (isUsed != piece.isWhole && !getConstantInteger(piece.isWhole).value_or(0))
      piece.isCut = b.bitAnd(isUsed, b.bitNot(piece.isWhole));
    if (piece.isCut && width == length && getConstantInteger(isLinear).value_or(0))
      std::tie(piece.range, piece.rangeIndex) = program.findRange(mask, first, vector);
    piece.isLinear = isLinear;
    for (uint32_t start = 0; start < length; start += width) {
      piece.elements = llvm::map_to_vector<16>(
          llvm::seq(start, start + width), [&](uint32_t i) { return first | mapIndex(i, vector); });
      piece.address = b.add(program.get(pointer, first), int64_t{start} * getElementBytes(element));
      pieces.push_back(piece);
    }
  }

  void findRivals() {
    DenseMap<uint32_t, unsigned> repeats;
    DenseMap<std::pair<uint32_t, unsigned>, size_t> rivalries;
    for (auto [i, piece] : llvm::enumerate(pieces)) {
      piece.rivalry = i;
      // Whole words are moved in place, which takes no more code than choosing among them.
      if (!piece.range || getElementBytes(element) >= 4)
        continue;
      const IndexFacts place = program.indices.get(piece.range.getLhs()),
                       bound = program.indices.get(piece.range.getRhs());
      const uint32_t along = imageOf(place.risingBits(1)) & bound.uniformBits() &
                             ~(place.guardedBits() | bound.guardedBits());
      piece.rivalry =
          rivalries.try_emplace({piece.rangeIndex & ~along, repeats[piece.rangeIndex]++}, i)
              .first->second;
    }
  }

  /// What `get` gives for the piece that is cut, or else for the first.
  Value pickCut(const Rivals &rivals, function_ref<Value(const Moved &)> get) {
    Value picked = get(*rivals.front());
    for (const Moved *one : llvm::drop_begin(rivals))
      picked = b.select(one->piece->isCut, get(*one), picked);
    return picked;
  }
  Value pickAddress(const Rivals &rivals) {
    return pickCut(rivals, [](const Moved &one) { return one.piece->address; });
  }

  Value getOthers(ArrayRef<uint32_t> elements) {
    const Value other = cast<LoadOp>(op).getOther();
    return pack(b, llvm::map_to_vector(elements, [&](uint32_t index) {
                  return other ? program.get(other, index) : b.zero(element);
                }));
  }

  Value load(Value address, Value predicate, Value other) {
    auto load = cast<LoadOp>(op);
    b.setLoc(op.getLoc());
    return b.make<ThreadLoadOp>(other.getType(), SpaceAttr::get(b.getContext(), space), address,
                                predicate, other, load.getCacheAttr(), load.getEvictionAttr(),
                                load.getIsVolatileAttr());
  }

  void store(Value address, Value value, Value predicate) {
    auto store = cast<StoreOp>(op);
    ThreadStoreOp::create(b, space, address, value, predicate, store.getCacheAttr(),
                          store.getEvictionAttr());
  }

  Program &program;
  Builder &b;
  Space space;
  Type element;
};

FailureOr<Space> findSpace(const Program &program, AccessOpInterface access) {
  const auto spaces = llvm::map_to_vector(findBuffers(access.getPointer()), [&](Value buffer) {
    return program.scratchSpaces.lookup_or(buffer, Space::Global);
  });
  if (!llvm::all_equal(spaces))
    return access.emitError(
        "an access cannot choose between scratch memory and other memory at run time");
  return spaces.front();
}

SmallVector<Value> getPacked(ArrayRef<Moved *> all) {
  return llvm::map_to_vector(all, [](Moved *moved) { return moved->packed; });
}

/// Runs `mend` on the pieces that may be cut, in branches that few threads take. Prefixes need no
/// registers and share one branch, so an edge waits for memory once. The others go by their place
/// in the tile, or the assembler would keep all their elements in flight together.
void mendEdges(Program &program, Builder &b, MutableArrayRef<Moved> all,
               function_ref<SmallVector<Value>(const Rivals &)> mend) {
  llvm::MapVector<uint32_t, SmallVector<Moved *>> groups;
  uint32_t place = 0;
  for (auto [i, moved] : llvm::enumerate(all)) {
    const bool startsAccess = i == 0 || all[i - 1].access != moved.access;
    place = startsAccess ? 1 : place + (all[i - 1].piece->isCut != moved.piece->isCut ? 1 : 0);
    if (moved.piece->isCut)
      groups[moved.piece->range ? 0 : place].push_back(&moved);
  }
  for (SmallVector<Moved *> &group : llvm::make_second_range(groups)) {
    llvm::MapVector<std::pair<Access *, size_t>, Rivals> rivalries;
    for (Moved *moved : std::exchange(group, {}))
      rivalries[{moved->access, moved->piece->rivalry}].push_back(moved);
    for (const Rivals &rivals : llvm::make_second_range(rivalries))
      group.append(rivals);
    auto mendAll = [&] {
      SmallVector<Value> values;
      for (const Rivals &rivals : llvm::make_second_range(rivalries))
        values.append(mend(rivals));
      return values;
    };
    const SmallVector<Value> mended = b.branch(
        isAnyCut(b, group), [&] { return program.inColdBranch(b, mendAll); },
        [&] { return getPacked(group); });
    for (auto [moved, value] : llvm::zip(group, mended))
      moved->packed = value;
  }
}

} // namespace

LogicalResult lowerLoads(Program &program, Operation *before, ArrayRef<LoadOp> loads, Slice slice) {
  Builder b(before);
  std::deque<Access> accesses;
  SmallVector<Moved> all;
  for (LoadOp op : loads) {
    const FailureOr<Space> space = findSpace(program, op);
    if (failed(space))
      return failure();
    Access &access = accesses.emplace_back(program, b, op, *space, slice);
    // Copies of a value that another program may be changing must not differ.
    const Value isReader =
        op.signals() ? program.isFirstCopy(b, program.layoutOf(op)) : b.boolean(true);
    for (const Piece &piece : access.pieces)
      all.push_back({&access, &piece, access.load(piece, b.bitAnd(piece.isWhole, isReader))});
  }
  // Loading in place waits for the warp's wide loads first, which shows in a small launch.
  constexpr size_t fewPieces = 4;
  mendEdges(program, b, all, [&](const Rivals &rivals) {
    return rivals.front()->access->loadCut(rivals, all.size() > fewPieces);
  });

  DenseMap<Operation *, Held> held;
  for (auto [access, piece, packed] : all)
    for (auto [index, element] : llvm::zip(
             piece->elements, unpack(b, packed, getElementTypeOrSelf(access->op->getResult(0)))))
      for (uint32_t copy : getSubsets(access->repeated))
        held[access->op][index | copy] = {element};
  for (LoadOp op : loads) {
    program.setHeld(op.getResult(),
                    op.signals() ? shareWithCopies(program, b, held[op], program.layoutOf(op))
                                 : held[op]);
    program.replaced.insert(op);
  }
  return success();
}

bool canCopy(const Program &program, LoadOp op) {
  const BitMap vector = findVector(program, op, imageOf(program.layoutOf(op).registers),
                                   program.indices.getVectorBits(op));
  return (!op.getOther() || isZeroConstant(op.getOther())) &&
         vector == identityBits(vector.size()) &&
         1 << vector.size() <= getShape(op.getType()).back() &&
         getElementBytes(op.getType()) << vector.size() >= 4;
}

void lowerCopy(Program &program, Builder &b, LoadOp op, function_ref<Value(uint32_t)> locate,
               function_ref<void(bool)> finish) {
  Access access(program, b, op, Space::Global, {});
  auto forEachTarget = [&](const Piece &piece, function_ref<void(Value)> action) {
    for (uint32_t copy : getSubsets(access.repeated))
      action(locate(piece.elements.front() | copy));
  };
  const Value isWriter = program.isFirstCopy(b, program.layoutOf(op));
  auto copy = [&](const Piece &piece, function_ref<Value(uint32_t)> countBytes) {
    const auto size = static_cast<uint32_t>(piece.elements.size() * getElementBytes(op.getType()));
    const Value bytes = countBytes(size);
    forEachTarget(piece,
                  [&](Value to) { ThreadCopyOp::create(b, to, piece.address, bytes, size); });
  };
  b.when(isWriter, [&] {
    for (const Piece &piece : access.pieces)
      copy(piece, [&](uint32_t size) { return b.select(piece.isWhole, b.i32(size), b.i32(0)); });
  });

  // A cut piece has become zero. The test for one leaves out the masks of rows, which are many.
  Value mayBeCut = b.boolean(false);
  for (const Piece &piece : access.pieces)
    if (piece.isCut)
      mayBeCut = b.bitOr(mayBeCut, access.mayBeCut(piece));
  auto mend = [&](const Piece &piece) {
    Moved moved{&access, &piece};
    if (piece.range)
      return copy(piece, [&](uint32_t) { return access.countBytes({&moved}); });
    const Value packed = access.loadElements(piece);
    forEachTarget(piece, [&](Value to) {
      ThreadStoreOp::create(b, Space::Shared, to, packed, b.boolean(true), nullptr, nullptr);
    });
  };
  const SmallVector<Value> none;
  b.branch(
      b.bitAnd(mayBeCut, isWriter),
      [&] {
        ThreadFenceOp::create(b, Fence::Copies);
        for (const Piece &piece : access.pieces)
          if (piece.isCut)
            b.when(piece.isCut,
                   [&] { program.inColdBranch(b, [&] { return mend(piece), none; }); });
        ThreadFenceOp::create(b, Fence::Copies);
        return finish(true), none;
      },
      [&] { return finish(false), none; });
}

LogicalResult lowerStore(Program &program, StoreOp op, Slice slice) {
  const FailureOr<Space> space = findSpace(program, op);
  if (failed(space))
    return failure();
  Builder b(op);
  Access access(program, b, op, *space, slice);
  const Value isWriter = program.isFirstCopy(b, program.layoutOf(op.getPointer()));
  SmallVector<Moved> all;
  for (Piece &piece : access.pieces) {
    all.push_back(
        {&access, &piece, pack(b, llvm::map_to_vector(piece.elements, [&](uint32_t index) {
                                 return program.get(op.getValue(), index);
                               }))});
    access.store(piece, all.back().packed, b.bitAnd(piece.isWhole, isWriter));
    if (piece.isCut)
      piece.isCut = b.bitAnd(piece.isCut, isWriter);
  }
  mendEdges(program, b, all, [&](const Rivals &rivals) {
    access.storeCut(rivals);
    return getPacked(rivals);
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
  const SmallVector<uint32_t> registers = Program::getRegisters(layout);
  for (auto [number, index] : llvm::enumerate(registers)) {
    const Value value = program.get(op.getValue(), index),
                expected = op.getExpected() ? program.get(op.getExpected(), index) : value;
    held[index] = {ThreadAtomicOp::create(
        b, op.getKind(), op.getOrdering(), op.getScope(), *space,
        program.get(op.getPointer(), index), value, expected,
        b.bitAnd(program.isAllTrue(b, op.getMask(), index, 0), isWriter),
        registers.size() > 1 ? b.getI32IntegerAttr(static_cast<int32_t>(number)) : nullptr)};
  }
  if (!op->use_empty())
    program.setHeld(op.getResult(), shareWithCopies(program, b, held, layout));
  program.replaced.insert(op);
  return success();
}

} // namespace tile::ir
