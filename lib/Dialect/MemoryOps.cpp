#include "tile/Dialect/Builder.h"

#include "mlir/IR/PatternMatch.h"

namespace tile::ir {

LogicalResult AddPtrOp::verify() {
  if (withElement(getType(), getElementTypeOrSelf(getOffset())) != getOffset().getType())
    return emitOpError("needs one offset for each pointer");
  if (getElementBits(getOffset().getType()) == 1)
    return emitOpError("cannot take i1 offsets; extend them first");
  return success();
}

OpFoldResult AddPtrOp::fold(FoldAdaptor) {
  return getConstantInteger(getOffset()) == 0 ? getBase() : nullptr;
}

LogicalResult PtrCastOp::verify() {
  std::array ends = {getElementTypeOrSelf(getSource()), getElementTypeOrSelf(getType())};
  if (llvm::none_of(ends, llvm::IsaPred<PointerType>) ||
      !llvm::all_of(ends, [](Type end) { return isa<PointerType>(end) || end.isInteger(64); }))
    return emitOpError("converts between pointers, or between a pointer and i64");
  return success();
}

OpFoldResult PtrCastOp::fold(FoldAdaptor) {
  if (getSource().getType() == getType())
    return getSource();
  auto inner = getSource().getDefiningOp<PtrCastOp>();
  return inner && inner.getSource().getType() == getType() ? inner.getSource() : nullptr;
}

static void addLoadEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects,
                           bool isVolatile) {
  effects.emplace_back(MemoryEffects::Read::get());
  // This keeps two volatile loads from being merged, and an unused one from being dropped.
  if (isVolatile)
    effects.emplace_back(MemoryEffects::Write::get());
}

static LogicalResult verifyCache(Operation *op, std::optional<Cache> cache,
                                 std::initializer_list<Cache> refused) {
  if (cache && llvm::is_contained(refused, *cache))
    return op->emitOpError() << "cannot use the cache operator '" << stringifyCache(*cache) << "'";
  return success();
}

static LogicalResult verifyLoadCache(Operation *op, std::optional<Cache> cache) {
  return verifyCache(op, cache, {Cache::wb, Cache::wt});
}
static LogicalResult verifyStoreCache(Operation *op, std::optional<Cache> cache) {
  return verifyCache(op, cache, {Cache::ca, Cache::cv});
}

void LoadOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addLoadEffects(effects, getIsVolatile());
}

LogicalResult LoadOp::verify() {
  if (getOther() && !getMask())
    return emitOpError("has an 'else' value but no mask");
  return verifyLoadCache(*this, getCache());
}

LogicalResult LoadOp::canonicalize(LoadOp op, PatternRewriter &rewriter) {
  std::optional<int64_t> mask = op.getMask() ? getConstantInteger(op.getMask()) : std::nullopt;
  if (!mask)
    return failure();
  if (*mask) {
    rewriter.modifyOpInPlace(op, [&] {
      op.getMaskMutable().clear();
      op.getOtherMutable().clear();
    });
  } else {
    rewriter.replaceOp(op, op.getOther() ? op.getOther()
                                         : Builder(op.getLoc(), rewriter).zero(op.getType()));
  }
  return success();
}

LogicalResult StoreOp::verify() { return verifyStoreCache(*this, getCache()); }

LogicalResult StoreOp::canonicalize(StoreOp op, PatternRewriter &rewriter) {
  std::optional<int64_t> mask = op.getMask() ? getConstantInteger(op.getMask()) : std::nullopt;
  if (!mask)
    return failure();
  if (*mask)
    rewriter.modifyOpInPlace(op, [&] { op.getMaskMutable().clear(); });
  else
    rewriter.eraseOp(op);
  return success();
}

static LogicalResult verifyAtomicType(Operation *op, AtomicKind kind) {
  const Type element = getElementTypeOrSelf(op->getResult(0));
  const unsigned bits = getElementBits(element);
  const bool isSupported = isa<FloatType>(element)
                               ? kind == AtomicKind::Add && bits >= 16
                               : bits >= (kind == AtomicKind::CompareExchange ? 16 : 32);
  return isSupported ? success()
                     : op->emitError() << "there is no atomic '" << stringifyAtomicKind(kind)
                                       << "' of " << element;
}

LogicalResult AtomicOp::verify() {
  if ((getKind() == AtomicKind::CompareExchange) != (getExpected() != nullptr))
    return emitOpError("has an expected value exactly if it is a 'cas'");
  return verifyAtomicType(*this, getKind());
}

LogicalResult ThreadAtomicOp::verify() { return verifyAtomicType(*this, getKind()); }

static LogicalResult verifyAccessSize(Operation *op, Type type) {
  auto vector = dyn_cast<VectorType>(type);
  int64_t bits = getElementBits(type) * (vector ? vector.getNumElements() : 1);
  if (getElementBits(type) < 8 || bits > 128 || !llvm::isPowerOf2_64(bits))
    return op->emitOpError("moves 1, 2, 4, 8 or 16 bytes");
  return success();
}

void ThreadLoadOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addLoadEffects(effects, getIsVolatile());
}

OpFoldResult ThreadLoadOp::fold(FoldAdaptor) {
  return getConstantInteger(getPredicate()) == 0 ? getOther() : nullptr;
}

LogicalResult ThreadLoadOp::verify() {
  return success(succeeded(verifyAccessSize(*this, getType())) &&
                 succeeded(verifyLoadCache(*this, getCache())));
}

LogicalResult ThreadStoreOp::verify() {
  return success(succeeded(verifyAccessSize(*this, getValue().getType())) &&
                 succeeded(verifyStoreCache(*this, getCache())));
}

} // namespace tile::ir
