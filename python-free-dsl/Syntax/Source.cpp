#include "Syntax/Source.h"

#include "tile/Runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tile::dsl {

static bool startsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

StringRef Span::text() const { return file->text().slice(begin, end); }

SourceFile::SourceFile(std::string path, StringRef raw) : name(std::move(path)), lineStarts{0} {
  if (raw.size() > maxSourceBytes)
    throw Error("'" + name + "' is larger than the limit of " +
                std::to_string(maxSourceBytes >> 20) + " MB for a source file");
  if (raw.contains('\0'))
    throw Error("'" + name +
                "' has NUL bytes, so it is binary or UTF-16; source must be UTF-8 text");
  raw.consume_front("\xef\xbb\xbf");
  contents.reserve(raw.size());
  for (auto [i, byte] : llvm::enumerate(raw)) {
    if (byte == '\r' && raw.substr(i + 1).starts_with("\n"))
      continue;
    contents += byte == '\r' ? '\n' : byte;
    if (contents.back() == '\n')
      lineStarts.push_back(contents.size());
  }
}

std::unique_ptr<SourceFile> SourceFile::read(const std::string &path) {
  auto buffer =
      llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer)
    throw Error("cannot read '" + path + "': " + buffer.getError().message());
  return std::make_unique<SourceFile>(path, (*buffer)->getBuffer());
}

LineColumn SourceFile::locate(uint32_t offset) const {
  auto number = static_cast<unsigned>(llvm::upper_bound(lineStarts, offset) - lineStarts.begin());
  return {number, 1 + static_cast<unsigned>(llvm::count_if(
                          text().slice(lineStarts[number - 1], offset), startsCharacter))};
}

uint32_t SourceFile::offsetOf(LineColumn place) const {
  unsigned number = std::clamp<size_t>(place.line, 1, lineStarts.size()), column = 0;
  StringRef rest = line(number).drop_until(
      [&](char byte) { return startsCharacter(byte) && ++column >= place.column; });
  return rest.data() - contents.data();
}

StringRef SourceFile::line(unsigned number) const {
  return text().substr(lineStarts[number - 1]).take_until([](char byte) { return byte == '\n'; });
}

std::string formatPosition(Span span) {
  auto [line, column] = span.file->locate(span.begin);
  return span.file->path() + ":" + std::to_string(line) + ":" + std::to_string(column);
}

static std::string formatLine(Span span) {
  constexpr size_t longestShown = 400;
  StringRef line = span.file->line(span.file->locate(span.begin).line);
  if (line.size() > longestShown)
    return "";
  size_t start = span.begin - (line.data() - span.file->text().data());
  std::string marker;
  // Tabs are copied, so the marker lines up whatever their width.
  for (char byte : line.take_front(start))
    if (startsCharacter(byte))
      marker += byte == '\t' ? '\t' : ' ';
  size_t width = llvm::count_if(line.substr(start, span.end - span.begin), startsCharacter);
  return "\n" + line.str() + "\n" + marker + "^" + std::string(std::max<size_t>(width, 1) - 1, '~');
}

std::string formatContext(ArrayRef<Span> chain) {
  constexpr size_t mostCalls = 12;
  std::string text = formatLine(chain.front());
  for (Span call : chain.drop_front().take_front(mostCalls))
    text += "\n" + formatPosition(call) + ": note: called from here" + formatLine(call);
  if (chain.size() > mostCalls + 1)
    text += "\nnote: and " + std::to_string(chain.size() - mostCalls - 1) + " more calls";
  return text;
}

std::string formatDiagnostic(StringRef severity, const Twine &message, ArrayRef<Span> chain) {
  if (chain.empty())
    return (severity + ": " + message).str();
  return (formatPosition(chain.front()) + ": " + severity + ": " + message + formatContext(chain))
      .str();
}

} // namespace tile::dsl
