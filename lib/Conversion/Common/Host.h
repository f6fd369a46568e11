// What the code for `cpu` and for `sim` has in common, and the table of sites that all targets
// share.
#pragma once

#include "Common/Dialects.h"

namespace tile::ir {

/// The suffix keeps a kernel named `exp` or `printf` apart from the C library's.
inline std::string getHostEntryName(StringRef kernel) { return (kernel + ".entry").str(); }

/// The next parameter in the packed arguments of a launch.
class PackedReader {
public:
  explicit PackedReader(Value packed) : packed(packed) {}
  Value read(Builder &b, Type type);

private:
  Value packed;
  uint32_t offset = 0;
};

Value locateField(Builder &b, Value pointer, size_t offset);
Value loadField(Builder &b, Value pointer, size_t offset, Type type);
Value toPointer(Builder &b, Value address);

/// One atomic update of host memory, which gives the old value.
Value updateAtomically(Builder &b, AtomicKind kind, Value pointer, Value value, Value expected);

/// Numbers the places that a run-time error can name, and keeps them in the module.
class SiteTable {
public:
  explicit SiteTable(ModuleOp module);
  SiteTable(const SiteTable &) = delete;
  SiteTable &operator=(const SiteTable &) = delete;
  ~SiteTable();

  uint32_t add(Location location, StringRef message = "");

private:
  ModuleOp module;
  SmallVector<Attribute> sites;
};

} // namespace tile::ir
