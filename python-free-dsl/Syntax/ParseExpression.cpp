#include "Syntax/Parser.h"

#include "llvm/ADT/STLExtras.h"

namespace tile::dsl {

static bool isKeyword(StringRef word) {
  static constexpr std::array<llvm::StringLiteral, 35> keywords = {
      "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
      "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
      "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
      "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
  return llvm::binary_search(keywords, word);
}

void Parser::failExpecting(const Twine &what) const {
  const Token &token = peek();
  if (token.kind == Token::Error)
    throw SyntaxError{spanOf(token), token.error};
  if (token.kind == Token::Indent)
    throw SyntaxError{spanOf(token), "unexpected indentation"};
  throw SyntaxError{spanOf(token), ("expected " + what).str()};
}

void Parser::expect(StringRef text) {
  if (!accept(text))
    failExpecting("'" + text + "'");
}

StringRef Parser::expectName() {
  if (peek().kind != Token::Name || isKeyword(textOf(peek())))
    failExpecting("a name");
  return textOf(tokens[next++]);
}

llvm::SaveAndRestore<unsigned> Parser::nest() {
  if (nesting >= maxNesting)
    throw SyntaxError{spanOf(peek()),
                      "this is nested deeper than the limit of " + std::to_string(maxNesting)};
  return {nesting, nesting + 1};
}

Expr *Parser::make(Expr::Kind kind, uint32_t begin, std::vector<const Expr *> operands,
                   StringRef text) {
  Expr &expr = tree.expressions.emplace_back(Expr{
      .kind = kind, .span = spanFrom(begin), .text = text.str(), .operands = std::move(operands)});
  for (const Expr *operand : expr.operands)
    expr.height = std::max<uint16_t>(expr.height, operand->height + 1);
  if (expr.height > maxExpressionHeight)
    throw SyntaxError{expr.span, "this expression chains more than the limit of " +
                                     std::to_string(maxExpressionHeight) + " operations"};
  return &expr;
}

const Expr *Parser::makeOperation(Operator op, uint32_t begin, std::vector<const Expr *> operands) {
  Expr::Kind kind = operands.size() == 1 ? Expr::Unary : Expr::Binary;
  Expr *expr = make(kind, begin, std::move(operands));
  expr->op = op;
  return expr;
}

bool Parser::atExpression() const {
  StringRef text = textOf(peek());
  if (peek().kind == Token::Name)
    return !isKeyword(text) ||
           llvm::is_contained<StringRef>(
               {"None", "True", "False", "not", "lambda", "await", "yield"}, text);
  if (peek().kind == Token::Operator)
    return llvm::is_contained<StringRef>({"(", "[", "{", "+", "-", "~", "*", "..."}, text);
  return peek().kind == Token::Number || peek().kind == Token::String;
}

const Expr *Parser::parseAll() {
  const Expr *expr = parseExpressions();
  if (peek().kind != Token::End)
    failExpecting("the end of the expression");
  return expr;
}

const Expr *Parser::parseCommas(llvm::function_ref<const Expr *()> parseItem, bool inSubscript) {
  uint32_t begin = peek().begin;
  std::vector<const Expr *> items = {parseItem()};
  if (!at(","))
    return items.front();
  while (accept(",") && (atExpression() || (inSubscript && at(":"))))
    items.push_back(parseItem());
  return make(Expr::Tuple, begin, std::move(items));
}

const Expr *Parser::parseExpressions() {
  return parseCommas([&] { return parseExpression(); });
}

/// Stops before `in`.
const Expr *Parser::parseTargets() {
  return parseCommas([&] {
    uint32_t begin = peek().begin;
    return accept("*") ? make(Expr::Starred, begin, {parsePostfix()}) : parsePostfix();
  });
}

const Expr *Parser::parseExpression() {
  auto nested = nest();
  uint32_t begin = peek().begin;
  if (at("lambda"))
    return parseLambda();
  if (accept("*"))
    return make(Expr::Starred, begin, {parseExpression()});
  if (accept("yield")) {
    if (accept("from") || atExpression())
      parseExpressions();
    return make(Expr::Unsupported, begin, {}, "'yield'");
  }
  const Expr *value = parseLogical(Expr::Or);
  if (accept(":="))
    return make(Expr::Unsupported, begin, {value, parseExpression()}, "':='");
  if (!accept("if"))
    return value;
  const Expr *condition = parseLogical(Expr::Or);
  expect("else");
  return make(Expr::Conditional, begin, {condition, value, parseExpression()});
}

const Expr *Parser::parseLambda() {
  FunctionDef &lambda = tree.functions.emplace_back(FunctionDef{
      .name = "lambda", .nameSpan = spanOf(peek()), .begin = peek().begin, .returnsValue = true});
  ++next;
  lambda.parameters = parseParameters(":");
  const Expr *value = parseExpression();
  lambda.body = {&tree.statements.emplace_back(
      Stmt{.kind = Stmt::Return, .span = value->span, .value = value})};
  Expr *expr = make(Expr::Lambda, lambda.begin);
  expr->function = &lambda;
  return expr;
}

std::vector<ParameterDef> Parser::parseParameters(StringRef closing) {
  std::vector<ParameterDef> parameters;
  ParameterDef::Kind plain = ParameterDef::Plain;
  while (!accept(closing)) {
    ParameterDef parameter{.kind = plain};
    if (accept("**")) {
      parameter.kind = ParameterDef::Keywords;
    } else if (accept("*")) {
      parameter.kind = ParameterDef::Variadic;
      plain = ParameterDef::KeywordOnly;
    }
    bool isMarker = accept("/") || (parameter.kind == ParameterDef::Variadic && at(","));
    if (!isMarker) {
      parameter.span = spanOf(peek());
      parameter.name = expectName();
      if (llvm::is_contained(
              llvm::map_range(parameters, [](const ParameterDef &other) { return other.name; }),
              parameter.name))
        throw SyntaxError{parameter.span,
                          "two parameters are named '" + parameter.name.str() + "'"};
      if (closing != ":" && accept(":"))
        parameter.annotation = parseExpression();
      if (accept("="))
        parameter.defaultValue = parseExpression();
      parameters.push_back(parameter);
    }
    if (!at(closing) && !accept(","))
      failExpecting("',' or '" + closing + "'");
  }
  return parameters;
}

const Expr *Parser::parseLogical(Expr::Kind kind) {
  uint32_t begin = peek().begin;
  auto parseOperand = [&] {
    return kind == Expr::Or ? parseLogical(Expr::And) : parseComparison();
  };
  const Expr *left = parseOperand();
  while (accept(kind == Expr::Or ? "or" : "and"))
    left = make(kind, begin, {left, parseOperand()});
  return left;
}

std::optional<Operator> Parser::acceptComparison() {
  if (accept("is"))
    return accept("not") ? Operator::IsNot : Operator::Is;
  if (at("not") && at("in", 1)) {
    next += 2;
    return Operator::NotIn;
  }
  for (Operator op : {Operator::Equal, Operator::NotEqual, Operator::Less, Operator::LessEqual,
                      Operator::Greater, Operator::GreaterEqual, Operator::In})
    if (accept(spelling(op)))
      return op;
  return std::nullopt;
}

const Expr *Parser::parseComparison() {
  uint32_t begin = peek().begin;
  if (accept("not")) {
    auto nested = nest();
    return makeOperation(Operator::Not, begin, {parseComparison()});
  }
  const Expr *left = parseBinary(0), *chain = nullptr;
  while (std::optional<Operator> op = acceptComparison()) {
    const Expr *right = parseBinary(0);
    const Expr *link = makeOperation(*op, left->span.begin, {left, right});
    chain = chain ? make(Expr::And, begin, {chain, link}) : link;
    left = right;
  }
  return chain ? chain : left;
}

const Expr *Parser::parseBinary(unsigned lowestPrecedence) {
  using enum Operator;
  static constexpr std::array<std::pair<Operator, unsigned>, 12> precedences = {
      {{BitOr, 0},
       {BitXor, 1},
       {BitAnd, 2},
       {ShiftLeft, 3},
       {ShiftRight, 3},
       {Add, 4},
       {Subtract, 4},
       {Multiply, 5},
       {Divide, 5},
       {FloorDivide, 5},
       {Modulo, 5},
       {MatrixMultiply, 5}}};
  uint32_t begin = peek().begin;
  const Expr *left = parseUnary();
  while (peek().kind == Token::Operator) {
    const auto *found =
        llvm::find_if(precedences, [&](const auto &entry) { return at(spelling(entry.first)); });
    if (found == precedences.end() || found->second < lowestPrecedence)
      break;
    ++next;
    left = makeOperation(found->first, begin, {left, parseBinary(found->second + 1)});
  }
  return left;
}

const Expr *Parser::parseUnary() {
  uint32_t begin = peek().begin;
  auto parseOperand = [&] {
    auto nested = nest();
    return parseUnary();
  };
  for (Operator op : {Operator::Plus, Operator::Negate, Operator::Invert})
    if (accept(spelling(op)))
      return makeOperation(op, begin, {parseOperand()});
  if (accept("await"))
    return make(Expr::Unsupported, begin, {parseOperand()}, "'await'");
  const Expr *base = parsePostfix();
  return accept("**") ? makeOperation(Operator::Power, begin, {base, parseOperand()}) : base;
}

const Expr *Parser::parsePostfix() {
  uint32_t begin = peek().begin;
  const Expr *value = parseAtom();
  while (true) {
    if (accept(".")) {
      StringRef name = expectName();
      value = make(Expr::Attribute, begin, {value}, name);
    } else if (accept("[")) {
      const Expr *index = parseCommas([&] { return parseSlice(); }, /*inSubscript=*/true);
      expect("]");
      value = make(Expr::Subscript, begin, {value, index});
    } else if (accept("(")) {
      std::vector<const Expr *> operands = {value};
      while (!accept(")")) {
        operands.push_back(parseArgument());
        if (!at(")") && !accept(","))
          failExpecting("',' or ')'");
      }
      value = make(Expr::Call, begin, std::move(operands));
    } else {
      return value;
    }
  }
}

const Expr *Parser::parseArgument() {
  uint32_t begin = peek().begin;
  if (accept("**"))
    return make(Expr::DoubleStarred, begin, {parseExpression()});
  if (!at("=", 1))
    return parseComprehension(parseExpression());
  StringRef name = expectName();
  ++next;
  return make(Expr::Keyword, begin, {parseExpression()}, name);
}

const Expr *Parser::parseSlice() {
  uint32_t begin = peek().begin;
  auto parseBound = [&] { return atExpression() ? parseExpression() : make(Expr::None, begin); };
  const Expr *lower = at(":") ? parseBound() : parseExpression();
  if (!accept(":"))
    return lower;
  const Expr *upper = parseBound();
  accept(":");
  return make(Expr::Slice, begin, {lower, upper, parseBound()});
}

const Expr *Parser::parseAtom() {
  uint32_t begin = peek().begin;
  if (peek().kind == Token::Number)
    return parseNumber();
  if (peek().kind == Token::String)
    return parseStrings();
  if (peek().kind == Token::Name && !isKeyword(textOf(peek())))
    return make(Expr::Name, begin, {}, textOf(tokens[next++]));
  if (accept("("))
    return parseBrackets(")");
  if (accept("["))
    return parseBrackets("]");
  if (accept("{"))
    return parseBraces();
  for (auto [text, kind] : {std::pair{"None", Expr::None},
                            {"True", Expr::True},
                            {"False", Expr::False},
                            {"...", Expr::Ellipsis}})
    if (accept(text))
      return make(kind, begin);
  failExpecting("an expression");
}

const Expr *Parser::parseBrackets(StringRef closing) {
  uint32_t begin = tokens[next - 1].begin;
  std::vector<const Expr *> items;
  bool hasComma = false, isComprehension = false;
  while (!accept(closing)) {
    const Expr *element = parseExpression();
    items.push_back(parseComprehension(element));
    isComprehension = items.back() != element;
    if (accept(","))
      hasComma = true;
    else if (!at(closing))
      failExpecting("',' or '" + closing + "'");
  }
  if (items.size() == 1 && !hasComma && (closing == ")" || isComprehension))
    return items.front();
  return make(closing == ")" ? Expr::Tuple : Expr::List, begin, std::move(items));
}

/// A set is read as a tuple, since all that a kernel does with one is `in`.
const Expr *Parser::parseBraces() {
  uint32_t begin = tokens[next - 1].begin;
  std::vector<const Expr *> items;
  bool isDict = at("}"), isPlain = true;
  while (!accept("}")) {
    isPlain &= !accept("**");
    items.push_back(parseExpression());
    if (accept(":")) {
      isDict = true;
      items.push_back(parseExpression());
    }
    isPlain &= parseComprehension(items.back()) == items.back();
    if (!at("}") && !accept(","))
      failExpecting("',' or '}'");
  }
  if (!isPlain || (isDict && items.size() % 2 != 0))
    return make(Expr::Unsupported, begin, {}, "a dict or set that is not written out");
  return make(isDict ? Expr::Dict : Expr::Tuple, begin, std::move(items));
}

const Expr *Parser::parseComprehension(const Expr *element) {
  std::vector<const Expr *> clauses = {element};
  while (at("for") || at("async") || (clauses.size() > 1 && at("if"))) {
    uint32_t begin = peek().begin;
    if (accept("if")) {
      clauses.push_back(parseLogical(Expr::Or));
      continue;
    }
    auto nested = nest();
    accept("async");
    expect("for");
    const Expr *target = parseTargets();
    expect("in");
    clauses.push_back(make(Expr::For, begin, {target, parseLogical(Expr::Or)}));
  }
  return clauses.size() == 1 ? element
                             : make(Expr::Comprehension, element->span.begin, std::move(clauses));
}

} // namespace tile::dsl
