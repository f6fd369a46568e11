// Python's tokens. Lexing never fails: a fault becomes an `Error` token, so that it matters only if
// a kernel uses the statement that it is in.
#pragma once

#include "Syntax/Source.h"

namespace tile::dsl {

struct Token {
  /// A keyword is a `Name`, and all punctuation is `Operator`.
  enum Kind : uint8_t { Name, Number, String, Operator, Newline, Indent, Dedent, End, Error };

  Kind kind;
  uint32_t begin, end;
  const char *error = nullptr;
};

/// The tokens of a whole file, ending in `Newline`, any `Dedent`s and `End`.
std::vector<Token> lexFile(const SourceFile &file);
/// The tokens of one expression, in which line ends and indentation mean nothing.
std::vector<Token> lexExpression(Span span);

/// The offset just past the string literal whose opening quote is at `quote`, or `npos`.
size_t skipString(StringRef text, size_t quote, bool isFormatted, unsigned depth = 0);

} // namespace tile::dsl
