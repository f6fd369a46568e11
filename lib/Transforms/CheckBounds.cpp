#include "tile/Analysis/Bounds.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tile::ir {

#define GEN_PASS_DEF_CHECKBOUNDSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using enum Builder::Predicate;

/// Where the elements of an access lie in one buffer, in bytes.
struct Place {
  unsigned parameter;
  Value offsets, extent, isInside, isOutside;
};

void setMask(AccessOpInterface access, Value mask) {
  llvm::TypeSwitch<Operation *>(access).Case<LoadOp, StoreOp, AtomicOp>(
      [&](auto op) { op.getMaskMutable().assign(mask); });
}

/// The one address that all of `pointers` are offsets from, or else `pointers`.
Value findStart(Value pointers) {
  Value start = pointers;
  while (isa_and_present<AddPtrOp, SplatOp, HintOp, ShapeOpInterface>(start.getDefiningOp()))
    start = start.getDefiningOp()->getOperand(0);
  return isTile(start) ? pointers : start;
}

class Checker {
public:
  explicit Checker(func::FuncOp kernel) : kernel(kernel) {}

  void check(AccessOpInterface access, ArrayRef<Value> buffers) {
    Builder b(access);
    const auto places = llvm::map_to_vector(buffers, [&](Value buffer) {
      return locate(b, access.getPointer(), cast<BlockArgument>(buffer));
    });
    const Value all = b.integer(getMaskType(access.getPointer().getType()), 1),
                mask = access.getMask() ? access.getMask() : all;
    Value isInside = b.bitNot(all), isWrong = mask;
    for (const Place &place : places) {
      isInside = b.bitOr(place.isInside, isInside);
      isWrong = b.bitAnd(place.isOutside, isWrong);
    }
    setMask(access, b.bitAnd(mask, isInside));
    b.setInsertionPointAfter(access);
    const std::string what = std::string(isa<LoadOp>(access)    ? "load"
                                         : isa<StoreOp>(access) ? "store"
                                                                : "atomic") +
                             " of " + std::to_string(getPointeeBytes(access.getPointer())) +
                             " bytes";
    // A pointer that may come from several buffers is blamed on the nearest.
    const Value start = findStart(access.getPointer());
    const auto distances = llvm::map_to_vector(buffers, [&](Value buffer) {
      return measure(b, locate(b, start, cast<BlockArgument>(buffer)));
    });
    for (auto [place, distance] : llvm::zip(places, distances)) {
      Value isBlamed = isWrong;
      for (Value other : distances) {
        const Value isNearer = b.compare(sle, distance, other);
        isBlamed =
            b.bitAnd(isBlamed, isTile(isNearer) ? isNearer : b.splatLike(mask.getType(), isNearer));
      }
      ReportOp::create(b, isBlamed, place.offsets, place.extent, place.parameter, what);
    }
    // It would wait for ever for the zero that it gets instead to change.
    if (access.signals() && !isTile(mask) && !access->use_empty() &&
        access->getParentOfType<scf::WhileOp>())
      AssertOp::create(b, b.bitNot(isWrong), "the address is inside its buffer");
  }

  void finish() {
    if (!extents.empty())
      kernel->setAttr(attr::extents,
                      DenseI32ArrayAttr::get(kernel.getContext(), llvm::to_vector(extents.keys())));
  }

private:
  Place locate(Builder &b, Value pointers, BlockArgument buffer) {
    const Type i64 = b.getI64Type(), type = withElement(pointers.getType(), i64);
    Value &extent = extents[static_cast<int32_t>(buffer.getArgNumber())];
    if (!extent) {
      (void)kernel.insertArgument(kernel.getNumArguments(), i64, nullptr, buffer.getLoc());
      extent = kernel.getArguments().back();
    }
    const Value offsets =
        b.sub(b.make<PtrCastOp>(type, pointers), b.splatLike(type, b.make<PtrCastOp>(i64, buffer)));
    const int64_t bytes = getPointeeBytes(pointers);
    Value tested = offsets, limit = extent;
    if (const Value index = findNarrowIndex(pointers, buffer)) {
      tested = index;
      limit =
          b.resize(b.shift(extent, -llvm::countr_zero(static_cast<uint64_t>(bytes))), 32, false);
    } else if (bytes > getPointeeBytes(buffer)) {
      // A pointer that was cast can straddle the end.
      limit = b.make<arith::MaxSIOp>(b.add(extent, 1 - bytes), b.i64(0));
    }
    limit = b.splatLike(type, limit);
    return {buffer.getArgNumber(), offsets, extent, b.compare(ult, tested, limit),
            b.compare(uge, tested, limit)};
  }

  /// The 32-bit tile that a gather adds to the buffer itself, which takes half the work to test.
  Value findNarrowIndex(Value pointers, Value buffer) const {
    auto add = pointers.getDefiningOp<AddPtrOp>();
    auto base = add ? add.getBase().getDefiningOp<SplatOp>() : nullptr;
    return base && base.getScalar() == buffer && getElementBits(add.getOffset().getType()) == 32 &&
                   kernel->hasAttr(attr::smallBuffers)
               ? add.getOffset()
               : nullptr;
  }

  /// How far outside the elements are; 0 or less for those inside.
  static Value measure(Builder &b, const Place &place) {
    const Type type = place.offsets.getType();
    return b.make<arith::MaxSIOp>(b.sub(b.zero(type), place.offsets),
                                  b.add(b.sub(place.offsets, b.splatLike(type, place.extent)), 1));
  }

  func::FuncOp kernel;
  llvm::MapVector<int32_t, Value> extents;
};

struct CheckBoundsPass : impl::CheckBoundsPassBase<CheckBoundsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();
    if (kernel->hasAttr(attr::extents)) {
      kernel.emitError("the kernel already has bounds checks");
      return signalPassFailure();
    }
    const DenseSet<unsigned> chosen(only.begin(), only.end());
    Checker checker(kernel);
    for (auto [number, access] : llvm::enumerate(findOuterAccesses(kernel)))
      if (const auto buffers = findBuffers(access.getPointer());
          (chosen.empty() || chosen.contains(number)) && !llvm::is_contained(buffers, nullptr))
        checker.check(access, buffers);
    checker.finish();
  }
};

} // namespace
} // namespace tile::ir
