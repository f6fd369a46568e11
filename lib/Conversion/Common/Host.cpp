#include "Common/Host.h"

#include "Common/Registers.h"

namespace tile::ir {

Value loadField(Builder &b, Value pointer, size_t offset, Type type) {
  const Value field = LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer, LLVM::GEPArg(static_cast<int32_t>(offset)));
  return fromStored(b, LLVM::LoadOp::create(b, b.getIntegerType(8 * getElementBytes(type)), field), type);
}

Value PackedReader::read(Builder &b, Type type) {
  const unsigned bytes = getElementBytes(type);
  offset = llvm::alignTo(offset, bytes) + bytes;
  return loadField(b, packed, offset - bytes, type);
}

Value toPointer(Builder &b, Value address) {
  return LLVM::IntToPtrOp::create(b, withElement(address.getType(), LLVM::LLVMPointerType::get(b.getContext())), address);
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
