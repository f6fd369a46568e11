#include "Common/Host.h"

#include "Common/Registers.h"

namespace tile::ir {

Value locateField(Builder &b, Value pointer, size_t offset) {
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                             LLVM::GEPArg(static_cast<int32_t>(offset)));
}

Value loadField(Builder &b, Value pointer, size_t offset, Type type) {
  const Value field = locateField(b, pointer, offset);
  return fromStored(b, LLVM::LoadOp::create(b, b.getIntegerType(8 * getElementBytes(type)), field),
                    type);
}

Value PackedReader::read(Builder &b, Type type) {
  const unsigned bytes = getElementBytes(type);
  offset = llvm::alignTo(offset, bytes) + bytes;
  return loadField(b, packed, offset - bytes, type);
}

Value toPointer(Builder &b, Value address) {
  return LLVM::IntToPtrOp::create(
      b, withElement(address.getType(), LLVM::LLVMPointerType::get(b.getContext())), address);
}

Value updateAtomically(Builder &b, AtomicKind kind, Value pointer, Value value, Value expected) {
  using enum LLVM::AtomicBinOp;
  using enum LLVM::AtomicOrdering;
  auto exchangeIfEqual = [&](Value seen, Value next) -> Value {
    return LLVM::ExtractValueOp::create(
        b, LLVM::AtomicCmpXchgOp::create(b, pointer, seen, next, acq_rel, acquire), 0);
  };
  if (kind == AtomicKind::CompareExchange)
    return exchangeIfEqual(expected, value);
  if (isa<IntegerType>(value.getType())) {
    constexpr std::array operations = {add, _and, _or, _xor, max, min, umax, umin, xchg};
    return LLVM::AtomicRMWOp::create(b, operations[static_cast<size_t>(kind)], pointer, value,
                                     acq_rel);
  }

  // The add stays an `arith` op, so that narrow floats are expanded as everywhere else.
  const Type bits = b.getIntegerType(getElementBits(value.getType()));
  auto retry = [&](OpBuilder &inside, Location, ValueRange seen) {
    const OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(inside.getInsertionBlock());
    const Value found = exchangeIfEqual(
        seen[0], b.toBits(b.make<arith::AddFOp>(b.bitcast(seen[0], value.getType()), value)));
    scf::ConditionOp::create(b, b.compare(Builder::Predicate::ne, found, seen[0]), found);
  };
  const Value first = LLVM::LoadOp::create(b, bits, pointer, 0, /*isVolatile=*/true);
  auto loop = scf::WhileOp::create(b, bits, first, retry,
                                   [](OpBuilder &inside, Location at, ValueRange found) {
                                     scf::YieldOp::create(inside, at, found);
                                   });
  return b.bitcast(loop.getResult(0), value.getType());
}

SiteTable::SiteTable(ModuleOp module) : module(module) {
  if (auto known = module->getAttrOfType<ArrayAttr>(attr::sites))
    llvm::append_range(sites, known);
}

SiteTable::~SiteTable() {
  if (!sites.empty())
    module->setAttr(attr::sites, ArrayAttr::get(module.getContext(), sites));
}

uint32_t SiteTable::add(Location location, StringRef message) {
  sites.push_back(NameLoc::get(StringAttr::get(module.getContext(), message), location));
  return sites.size() - 1;
}

SmallVector<std::pair<Location, StringRef>> getSites(ModuleOp module) {
  SmallVector<std::pair<Location, StringRef>> sites;
  if (auto list = module->getAttrOfType<ArrayAttr>(attr::sites))
    for (NameLoc site : list.getAsRange<NameLoc>())
      sites.emplace_back(site.getChildLoc(), site.getName());
  return sites;
}

} // namespace tile::ir
