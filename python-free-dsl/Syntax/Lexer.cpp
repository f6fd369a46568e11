#include "Syntax/Lexer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace tile::dsl {
namespace {

bool isNameByte(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }
bool isQuote(char c) { return c == '"' || c == '\''; }

/// Code that was copied from a web page often has these, and they would pass for part of a name.
bool hasInvisibleSpace(StringRef word) {
  constexpr std::array spaces = {"\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
  return !llvm::isASCII(word) &&
         llvm::any_of(spaces, [&](StringRef space) { return word.contains(space); });
}

class Lexer {
public:
  Lexer(Span span, bool hasLines)
      : text(span.file->text().take_front(span.end)), at(span.begin), hasLines(hasLines) {}

  std::vector<Token> run() {
    if (hasLines)
      lexIndentation();
    while (at < text.size())
      lexToken();
    if (!brackets.empty())
      neverClosed();
    if (hasLines)
      endLine();
    for (; indents.size() > 1; indents.pop_back())
      add(Token::Dedent, at);
    add(Token::End, at);
    return std::move(tokens);
  }

private:
  char peek(size_t ahead = 0) const { return at + ahead < text.size() ? text[at + ahead] : '\0'; }
  void add(Token::Kind kind, size_t begin, const char *error = nullptr) {
    tokens.push_back({kind, static_cast<uint32_t>(begin), static_cast<uint32_t>(at), error});
  }
  void skipToLineEnd() { at = std::min(text.find('\n', at), text.size()); }
  void endLine() {
    if (!tokens.empty() && tokens.back().kind != Token::Newline)
      add(Token::Newline, at);
  }

  void neverClosed() {
    Token &opening = tokens[brackets.back()];
    opening.kind = Token::Error;
    opening.error = "this bracket is never closed";
    brackets.clear();
  }

  /// Skips blank lines, and compares the next line's indentation with the open blocks'.
  void lexIndentation() {
    unsigned width = 0;
    for (; at < text.size(); ++at) {
      if (peek() == '#')
        skipToLineEnd();
      if (peek() == ' ')
        ++width;
      else if (peek() == '\t')
        width += 8 - width % 8;
      else if (peek() == '\n' || peek() == '\f')
        width = 0;
      else
        break;
    }
    if (at >= text.size())
      return;
    if (width > indents.back()) {
      indents.push_back(width);
      return add(Token::Indent, at);
    }
    // A line between two levels stays in the inner block, so that the fault belongs to that block.
    for (; indents.size() > 1 && width <= indents[indents.size() - 2]; indents.pop_back())
      add(Token::Dedent, at);
    if (width != indents.back())
      add(Token::Error, at, "this indentation matches no enclosing block");
  }

  void lexToken() {
    const size_t begin = at;
    const char c = peek();
    if (c == '\n' && hasLines && brackets.empty()) {
      endLine();
      lexIndentation();
    } else if (llvm::isSpace(c)) {
      ++at;
    } else if (c == '\\' && peek(1) == '\n') {
      at += 2;
    } else if (c == '#') {
      skipToLineEnd();
    } else if (llvm::isDigit(c) || (c == '.' && llvm::isDigit(peek(1)))) {
      lexNumber();
    } else if (isNameByte(c) || isQuote(c)) {
      while (isNameByte(peek()))
        ++at;
      StringRef word = text.slice(begin, at);
      if (isQuote(peek()) && word.size() <= 2 &&
          word.find_first_not_of("rRbBuUfFtT") == StringRef::npos)
        lexString(begin, word.contains_insensitive('f'));
      else if (hasInvisibleSpace(word))
        add(Token::Error, begin, "this has a no-break or other invisible space; use a plain one");
      else
        add(Token::Name, begin);
    } else {
      lexOperator();
    }
  }

  /// Takes all that could belong to the number; the parser says if it is malformed.
  void lexNumber() {
    const size_t begin = at;
    const bool isHex = text.substr(at).starts_with_insensitive("0x");
    while (isNameByte(peek()) || peek() == '.') {
      bool isExponent =
          !isHex && llvm::toLower(peek()) == 'e' && (peek(1) == '+' || peek(1) == '-');
      at += isExponent ? 2 : 1;
    }
    add(Token::Number, begin);
  }

  void lexString(size_t begin, bool isFormatted) {
    size_t end = skipString(text, at, isFormatted);
    if (end == StringRef::npos) {
      skipToLineEnd();
      return add(Token::Error, begin, "this string is never closed");
    }
    at = end;
    add(Token::String, begin);
  }

  void lexOperator() {
    static constexpr std::array<llvm::StringLiteral, 24> longOperators = {
        "**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==",
        "!=",  "->",  ":=",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "@="};
    const size_t begin = at;
    const char c = peek();
    const auto *match = llvm::find_if(
        longOperators, [&](StringRef op) { return op[0] == c && text.substr(at).starts_with(op); });
    at += match == longOperators.end() ? 1 : match->size();
    if (at == begin + 1 && !StringRef("+-*/%@&|^~<>=()[]{},:;.").contains(c))
      return add(Token::Error, begin, "this character has no meaning here");
    if (StringRef("([{").contains(c))
      brackets.push_back(tokens.size());
    else if (StringRef(")]}").contains(c) && !brackets.empty())
      brackets.pop_back();
    add(Token::Operator, begin);
  }

  StringRef text;
  size_t at;
  bool hasLines;
  std::vector<Token> tokens;
  std::vector<unsigned> indents = {0};
  /// The tokens of the open brackets.
  std::vector<size_t> brackets;
};

} // namespace

size_t skipString(StringRef text, size_t quote, bool isFormatted, unsigned depth) {
  constexpr unsigned maxNesting = 16;
  StringRef delimiter = text.substr(quote, 3);
  if (delimiter.count(text[quote]) != 3)
    delimiter = delimiter.take_front();
  unsigned braces = 0;
  for (size_t at = quote + delimiter.size(); at < text.size() && depth < maxNesting; ++at) {
    const char c = text[at];
    // Since Python 3.12 a field of an f-string may hold strings in the same quotes.
    if (braces && isQuote(c)) {
      if (size_t end = skipString(text, at, llvm::toLower(text[at - 1]) == 'f', depth + 1);
          end != StringRef::npos) {
        at = end - 1;
        continue;
      }
    }
    if (text.substr(at).starts_with(delimiter))
      return at + delimiter.size();
    if (c == '\n' && delimiter.size() == 1 && !braces)
      break;
    if ((c == '\\' && !text.substr(at).starts_with("\\{")) ||
        (!braces && text.substr(at).starts_with("{{")))
      ++at;
    else if (isFormatted && c == '{')
      ++braces;
    else if (braces && c == '}')
      --braces;
  }
  return StringRef::npos;
}

std::vector<Token> lexFile(const SourceFile &file) {
  return Lexer({&file, 0, static_cast<uint32_t>(file.text().size())}, true).run();
}
std::vector<Token> lexExpression(Span span) { return Lexer(span, false).run(); }

} // namespace tile::dsl
