// The values of number and string tokens.
#include "Syntax/Parser.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Error.h"

namespace tile::dsl {

const Expr *Parser::parseNumber() {
  Span span = spanOf(tokens[next++]);
  std::string spelled = span.text().lower();
  std::erase(spelled, '_');
  StringRef digits = spelled;
  if (digits.ends_with("j"))
    return make(Expr::Unsupported, span.begin, {}, "a complex number");

  unsigned radix = digits.consume_front("0x")   ? 16
                   : digits.consume_front("0o") ? 8
                   : digits.consume_front("0b") ? 2
                                                : 10;
  if (radix == 10 && digits.find_first_of(".e") != StringRef::npos) {
    Expr *expr = make(Expr::Float, span.begin);
    llvm::APFloat value(0.0);
    if (llvm::errorToBool(
            value.convertFromString(digits, llvm::APFloat::rmNearestTiesToEven).takeError()))
      throw SyntaxError{span, "this is not a valid number"};
    expr->real = value.convertToDouble();
    return expr;
  }

  constexpr size_t mostDigits = 127;
  llvm::APInt value;
  if (digits.size() <= mostDigits && digits.getAsInteger(radix, value))
    throw SyntaxError{span, "this is not a valid number"};
  if (digits.size() > mostDigits || value.getActiveBits() > 127)
    return make(Expr::Unsupported, span.begin, {}, "an integer of more than 127 bits");
  value = value.zextOrTrunc(128);
  Expr *expr = make(Expr::Int, span.begin);
  expr->integer =
      Integer{value.extractBitsAsZExtValue(64, 64)} << 64 | value.extractBitsAsZExtValue(64, 0);
  return expr;
}

/// Appends the meaning of the escape that follows a backslash at the start of `rest`, and drops it.
static void decodeEscape(StringRef &rest, std::string &text) {
  constexpr StringRef letters = "abfnrtv\\'\"", meanings = "\a\b\f\n\r\t\v\\'\"";
  if (rest.consume_front("\n"))
    return;
  if (size_t known = letters.find(rest.front()); known != StringRef::npos) {
    text += meanings[known];
    rest = rest.drop_front();
    return;
  }
  size_t hexDigits = rest.starts_with("x")   ? 2
                     : rest.starts_with("u") ? 4
                     : rest.starts_with("U") ? 8
                                             : 0;
  StringRef digits =
      hexDigits ? rest.substr(1, hexDigits)
                : rest.take_front(3).take_while([](char c) { return c >= '0' && c <= '7'; });
  unsigned code = 0;
  std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
  char *end = bytes.data();
  if (digits.getAsInteger(hexDigits ? 16 : 8, code) || !llvm::ConvertCodePointToUTF8(code, end)) {
    text += '\\';
    return;
  }
  text.append(bytes.data(), end);
  rest = rest.drop_front(digits.end() - rest.begin());
}

/// The lengths of the expression of an f-string's field, and of the field up to its closing brace.
static std::pair<size_t, size_t> measureField(StringRef field) {
  size_t expression = StringRef::npos, at = 0;
  for (unsigned depth = 0; at < field.size() && (depth || field[at] != '}'); ++at) {
    const char c = field[at];
    if ((c == '"' || c == '\'') && expression == StringRef::npos)
      at = std::min(skipString(field, at, false), field.size()) - 1;
    else if (StringRef("([{").contains(c))
      ++depth;
    else if (depth && StringRef(")]}").contains(c))
      --depth;
    else if (!depth && (c == ':' || (c == '!' && !field.substr(at).starts_with("!="))))
      expression = std::min(expression, at);
  }
  return {std::min(expression, at), at};
}

/// Conversions and format specifications are dropped: f-strings serve only messages here.
void Parser::parseStringBody(Span body, bool isRaw, bool isFormatted,
                             std::vector<const Expr *> &parts) {
  std::string text;
  for (StringRef rest = body.text(); !rest.empty();) {
    const char c = rest.front();
    rest = rest.drop_front();
    if (c == '\\' && !isRaw && !rest.empty()) {
      decodeEscape(rest, text);
    } else if (!isFormatted || (c != '{' && c != '}') || rest.consume_front(StringRef(&c, 1)) ||
               c == '}') {
      text += c;
    } else {
      auto nested = nest();
      auto [length, fieldLength] = measureField(rest);
      StringRef source = rest.take_front(length).rtrim();
      if (source.ends_with("="))
        text += rest.take_front(length);
      auto begin = static_cast<uint32_t>(rest.data() - body.file->text().data());
      Span span{body.file, begin, begin + static_cast<uint32_t>(source.rtrim('=').size())};
      parts.push_back(make(Expr::String, body.begin, {}, std::exchange(text, "")));
      parts.push_back(Parser(tree, lexExpression(span), nesting).parseAll());
      rest = rest.substr(fieldLength + 1);
    }
  }
  parts.push_back(make(Expr::String, body.begin, {}, text));
}

const Expr *Parser::parseStrings() {
  uint32_t begin = peek().begin;
  std::vector<const Expr *> parts;
  while (peek().kind == Token::String) {
    Span span = spanOf(tokens[next++]);
    StringRef prefix = span.text().take_while(llvm::isAlpha),
              quoted = span.text().drop_front(prefix.size());
    uint32_t quotes = quoted.size() >= 6 && quoted.take_front(3).count(quoted.front()) == 3 ? 3 : 1;
    Span body{span.file, span.begin + static_cast<uint32_t>(prefix.size()) + quotes,
              span.end - quotes};
    parseStringBody(body, prefix.contains_insensitive('r'), prefix.contains_insensitive('f'),
                    parts);
  }
  if (parts.size() == 1)
    return make(Expr::String, begin, {}, parts.front()->text);
  return make(Expr::FormatString, begin, std::move(parts));
}

} // namespace tile::dsl
