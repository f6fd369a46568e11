#include "Staging.h"

#include "tile/Analysis/Carried.h"

namespace tile::ir {
namespace {

Type getStoredType(Type element) {
  if (isa<PointerType>(element) || element.isInteger(1))
    return IntegerType::get(element.getContext(), 8 * getElementBytes(element));
  return element;
}

/// The op of `block` that first uses `value`, or its terminator.
Operation *findFirstUser(Value value, Block &block) {
  Operation *first = block.getTerminator();
  for (Operation *user : value.getUsers())
    if (Operation *ancestor = block.findAncestorOpInBlock(*user);
        ancestor && ancestor->isBeforeInBlock(first))
      first = ancestor;
  return first;
}

} // namespace

Value allocateScratch(func::FuncOp kernel, Type tile) {
  Builder b(&kernel.front().front());
  return ScratchOp::create(b, PointerType::get(getStoredType(getElementTypeOrSelf(tile))),
                           1U << getIndexBits(tile));
}

Value makeAddresses(Builder &b, Value base, ArrayRef<int64_t> shape, ArrayRef<int32_t> steps) {
  if (shape.empty())
    return base;
  const Type offsets = getTileType(shape, b.getI32Type());
  return AddPtrOp::create(b, b.splatLike(offsets, base), IotaOp::create(b, offsets, steps));
}

Value makeDenseAddresses(Builder &b, Value base, ArrayRef<int64_t> shape) {
  const auto steps = llvm::map_to_vector(llvm::seq(llvm::Log2_64(llvm::product_of(shape))),
                                         [](unsigned bit) { return 1 << bit; });
  return makeAddresses(b, base, shape, steps);
}

void storeStaged(Builder &b, Value addresses, Value value) {
  const Type stored = getPointeeType(addresses.getType());
  if (value.getType() != stored)
    value = getElementBits(value.getType()) == 1 ? b.resize(value, 8, false)
                                                 : b.make<PtrCastOp>(stored, value);
  StoreOp::create(b, addresses, value);
}

Value loadStaged(Builder &b, Value addresses, Type element) {
  const Value stored = LoadOp::create(b, addresses);
  if (getElementTypeOrSelf(stored) == element)
    return stored;
  return element.isInteger(1) ? b.resize(stored, 1, false)
                              : b.make<PtrCastOp>(withElement(stored.getType(), element), stored);
}

void stageLargeVariables(func::FuncOp kernel, unsigned maxBits) {
  SmallVector<std::pair<Carried, Value>> staged;
  kernel.walk([&](Operation *op) {
    for (const Carried &variable : getCarried(op))
      if (getIndexBits(variable.type()) > maxBits)
        staged.emplace_back(variable, nullptr);
  });
  if (staged.empty())
    return;

  // All loads come before any store is placed, so a loop that swaps two variables reads both first.
  for (auto &[variable, addresses] : staged) {
    const Value scratch = allocateScratch(kernel, variable.type());
    Builder b(scratch.getDefiningOp()->getNextNode());
    addresses = makeDenseAddresses(b, scratch, getShape(variable.type()));
    for (Value target : variable.targets()) {
      Builder atUse(findFirstUser(target, *target.getParentBlock()));
      target.replaceAllUsesWith(loadStaged(atUse, addresses, getElementTypeOrSelf(target)));
    }
  }
  for (auto &[variable, addresses] : staged)
    for (OpOperand *source : variable.sources()) {
      Builder b(source->getOwner());
      storeStaged(b, addresses, source->get());
    }
  eraseDeadCode(kernel);
}

} // namespace tile::ir
