// Source text, places in it, and the one format that every diagnostic has.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

#include <memory>
#include <string>
#include <vector>

namespace tile::dsl {

using llvm::ArrayRef;
using llvm::StringRef;
using llvm::Twine;

class SourceFile;

/// A range of bytes in a file.
struct Span {
  const SourceFile *file = nullptr;
  uint32_t begin = 0, end = 0;

  StringRef text() const;
};

/// Both count from 1, and columns count characters.
struct LineColumn {
  unsigned line, column;
};

inline constexpr size_t maxSourceBytes = size_t{16} << 20;

class SourceFile {
public:
  /// Drops a byte order mark and turns every kind of line end into `\n`. Throws an `Error` for text
  /// that is too long or is UTF-16.
  SourceFile(std::string path, StringRef contents);
  static std::unique_ptr<SourceFile> read(const std::string &path);

  const std::string &path() const { return name; }
  StringRef text() const { return contents; }
  LineColumn locate(uint32_t offset) const;
  /// The nearest offset, if the file has no such place.
  uint32_t offsetOf(LineColumn place) const;
  StringRef line(unsigned number) const;

private:
  std::string name, contents;
  std::vector<uint32_t> lineStarts;
};

/// `file:line:column`.
std::string formatPosition(Span span);
/// What follows a diagnostic's first line: the source line of `chain[0]` with a marker under it,
/// and the same for each call that led there.
std::string formatContext(ArrayRef<Span> chain);
std::string formatDiagnostic(StringRef severity, const Twine &message, ArrayRef<Span> chain);

} // namespace tile::dsl
