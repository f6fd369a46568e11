// Loads and stores on the CPU: plain where a chunk is whole, masked at an edge, and gathered where
// the addresses are neither consecutive nor all the same.
#include "Common/Host.h"
#include "TileToCpu/Vectors.h"

namespace tile::ir {
namespace {

class Access {
public:
  Access(Vectors &vectors, AccessOpInterface op)
      : b(op), vectors(vectors), pointer(op.getPointer()), mask(op.getMask()),
        all((1U << getIndexBits(pointer)) - 1), bytes(getPointeeBytes(pointer)),
        storedType(VectorType::get(all + 1, b.getIntegerType(8 * bytes))) {
    order = vectors.indices.getContiguousBits(op);
    const bool isPlainLoad = !op.writes() && !op.signals();
    const int uniform = llvm::countr_one(vectors.indices.get(pointer).uniformBits());
    const BitMap inOrder(order.begin(),
                         std::ranges::mismatch(order, identityBits(maxIndexBits)).in1);
    // Many short runs are no better than a gather.
    auto areFew = [&](size_t runBits) { return (all + 1) >> runBits <= 8; };
    repeats = isPlainLoad && uniform > 0 && areFew(uniform);
    isShuffled = isPlainLoad && !repeats && !areFew(inOrder.size());
    order = repeats ? identityBits(uniform) : isShuffled ? order : inOrder;
    run = imageOf(order);
    hasRuns = areFew(order.size());
  }

  using Way = function_ref<SmallVector<Value>()>;

  /// Chooses at run time, with the cheapest tests first.
  SmallVector<Value> choose(Way plain, Way masked, Way scattered, Way nothing) {
    auto cold = [&](Way way) { return [this, way] { return vectors.inColdBranch(b, way); }; };
    auto ifUsed = [&](Way way) {
      return b.branch(vectors.mayBeTrue(b, mask, 0, all), cold(way), cold(nothing));
    };
    if (!hasRuns)
      return ifUsed(scattered);
    Value isLinear = b.boolean(true);
    for (uint32_t first : getRuns())
      isLinear = b.bitAnd(isLinear, vectors.isLinear(b, pointer, first, run));
    auto atEdge = [&] {
      return repeats || isShuffled ? scattered()
                                   : b.branch(isLinear, cold(masked), cold(scattered));
    };
    return b.branch(b.bitAnd(isLinear, vectors.isAllTrue(b, mask, 0, all)), plain,
                    cold([&] { return ifUsed(atEdge); }));
  }

  SmallVector<uint32_t> getRuns() const { return getSubsets(all & ~run); }
  Value getAddress(uint32_t first) { return toPointer(b, vectors.get(pointer, first)); }
  Value getAddresses() { return toPointer(b, vectors.getVector(b, pointer)); }
  Value getMask() {
    return mask ? vectors.getVector(b, mask) : b.integer(getMaskType(storedType), 1);
  }
  Value slice(Value vector, uint32_t first) { return sliceVector(b, vector, first, run + 1); }
  VectorType getRunType() const {
    return VectorType::get(1 << order.size(), storedType.getElementType());
  }

  /// From the runs, one after the other, to the order of the tile.
  Value arrange(Value runs) {
    if (!isShuffled)
      return runs;
    BitMap bits = order;
    for (int8_t bit : identityBits(getIndexBits(pointer)))
      if (!(run >> bit & 1))
        bits.push_back(bit);
    return permuteVector(
        b, runs, bits.size(),
        [positions = invertBits(bits, bits.size())](uint32_t i) { return mapIndex(i, positions); });
  }

  Builder b;
  Vectors &vectors;
  const Value pointer, mask;
  const uint32_t all;
  const unsigned bytes;
  const VectorType storedType;
  /// The index bits of a run, fastest first, and as a set.
  BitMap order;
  uint32_t run;
  bool hasRuns;
  /// A load's run may also be one address, or lie across the tile, as in a transpose.
  bool repeats, isShuffled;
};

} // namespace

void vectorizeLoad(Vectors &vectors, LoadOp op) {
  Access access(vectors, op);
  Builder &b = access.b;
  auto getOther = [&] {
    return op.getOther() ? b.toBits(vectors.getVector(b, op.getOther()))
                         : b.zero(access.storedType);
  };
  auto byRuns = [&](function_ref<Value(uint32_t)> load) {
    return SmallVector<Value>{
        access.arrange(joinVectors(b, llvm::map_to_vector(access.getRuns(), load)))};
  };

  // LLVM must not move a volatile load out of a loop that waits for it to change.
  if (op.signals())
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acquire, "singlethread");
  const Value stored =
      access
          .choose(
              [&] {
                return byRuns([&](uint32_t first) -> Value {
                  const VectorType type = access.getRunType();
                  const Value loaded =
                      LLVM::LoadOp::create(b, access.repeats ? type.getElementType() : Type(type),
                                           access.getAddress(first), access.bytes, op.signals());
                  return access.repeats ? b.splatLike(type, loaded) : loaded;
                });
              },
              [&] {
                return byRuns([&](uint32_t first) -> Value {
                  return LLVM::MaskedLoadOp::create(b, access.getRunType(),
                                                    access.getAddress(first),
                                                    access.slice(access.getMask(), first),
                                                    access.slice(getOther(), first), access.bytes);
                });
              },
              [&] {
                return SmallVector<Value>{
                    LLVM::masked_gather::create(b, access.storedType, access.getAddresses(),
                                                access.getMask(), getOther(), access.bytes)};
              },
              [&] { return SmallVector<Value>{getOther()}; })
          .front();
  vectors.setVector(b, op, b.bitcast(stored, getElementTypeOrSelf(op.getType())));
  vectors.replaced.insert(op);
}

void vectorizeStore(Vectors &vectors, StoreOp op) {
  Access access(vectors, op);
  Builder &b = access.b;
  const Value stored = b.toBits(vectors.getVector(b, op.getValue()));
  auto byRuns = [&](function_ref<void(uint32_t)> store) {
    llvm::for_each(access.getRuns(), store);
    return SmallVector<Value>();
  };
  access.choose(
      [&] {
        return byRuns([&](uint32_t first) {
          LLVM::StoreOp::create(b, access.slice(stored, first), access.getAddress(first),
                                access.bytes);
        });
      },
      [&] {
        return byRuns([&](uint32_t first) {
          LLVM::MaskedStoreOp::create(b, access.slice(stored, first), access.getAddress(first),
                                      access.slice(access.getMask(), first), access.bytes);
        });
      },
      [&] {
        LLVM::masked_scatter::create(b, stored, access.getAddresses(), access.getMask(),
                                     access.bytes);
        return SmallVector<Value>();
      },
      [] { return SmallVector<Value>(); });
  vectors.replaced.insert(op);
}

void vectorizeAtomic(Vectors &vectors, AtomicOp op) {
  Access access(vectors, op);
  Builder &b = access.b;
  const Value addresses = vectors.getVector(b, op.getPointer()), mask = access.getMask();
  const Value values = vectors.getVector(b, op.getValue()),
              expected = op.getExpected() ? vectors.getVector(b, op.getExpected()) : values;
  auto loop = scf::ForOp::create(b, b.integer(b.getIndexType(), 0),
                                 b.integer(b.getIndexType(), access.all + 1),
                                 b.integer(b.getIndexType(), 1), b.zero(values.getType()));
  b.setInsertionPointToStart(loop.getBody());
  const OpFoldResult lane = loop.getInductionVar();
  auto atLane = [&](Value vector) { return b.make<vector::ExtractOp>(vector, lane); };
  const Value address = atLane(addresses), value = atLane(values), wanted = atLane(expected);
  const Value old = b.branch(
                         atLane(mask),
                         [&] {
                           return SmallVector<Value>{updateAtomically(
                               b, op.getKind(), toPointer(b, address), value, wanted)};
                         },
                         [&] { return SmallVector<Value>{b.zero(value.getType())}; })
                        .front();
  scf::YieldOp::create(b, b.make<vector::InsertOp>(old, loop.getRegionIterArg(0), lane));
  b.setInsertionPointAfter(loop);
  vectors.setVector(b, op, loop.getResult(0));
  vectors.replaced.insert(op);
}

} // namespace tile::ir
