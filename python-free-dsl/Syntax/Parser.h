// A recursive-descent parser for all of Python, since kernels share their files with host code.
#pragma once

#include "Syntax/Ast.h"
#include "Syntax/Lexer.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <optional>

namespace tile::dsl {

/// Thrown inside the parser and caught at the enclosing statement.
struct SyntaxError {
  Span span;
  std::string message;
};

/// How deep brackets and blocks may nest, and how high an expression's tree may grow.
inline constexpr unsigned maxNesting = 100, maxExpressionHeight = 500;

class Parser {
public:
  Parser(Tree &tree, std::vector<Token> tokens, unsigned nesting = 0)
      : tree(tree), tokens(std::move(tokens)), nesting(nesting) {}

  // ParseStatement.cpp
  Block parseStatements();
  // ParseExpression.cpp
  /// Expressions with commas, up to the end of the tokens.
  const Expr *parseAll();

private:
  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(next + ahead, tokens.size() - 1)];
  }
  Span spanOf(const Token &token) const { return {tree.file.get(), token.begin, token.end}; }
  StringRef textOf(const Token &token) const { return spanOf(token).text(); }
  /// From `begin` to the end of the last token taken.
  Span spanFrom(uint32_t begin) const {
    return {tree.file.get(), begin, std::max(begin, tokens[next - 1].end)};
  }
  bool at(StringRef text, size_t ahead = 0) const {
    return textOf(peek(ahead)) == text && peek(ahead).kind != Token::Error;
  }
  bool accept(StringRef text) { return at(text) && (++next, true); }
  bool accept(Token::Kind kind) { return peek().kind == kind && (++next, true); }
  void expect(StringRef text);
  StringRef expectName();
  [[noreturn]] void failExpecting(const Twine &what) const;
  [[nodiscard]] llvm::SaveAndRestore<unsigned> nest();

  // ParseStatement.cpp
  void parseLine(Block &block);
  void skipStatement(size_t start);
  Block parseBlock();
  bool parseCompound(Stmt &stmt);
  void parseIf(Stmt &stmt);
  void parseLoop(Stmt &stmt);
  void parseTry(Stmt &stmt);
  void parseWith(Stmt &stmt);
  void parseDefinition(Stmt &stmt);
  void parseSimple(Stmt &stmt);
  void parseImport(Stmt &stmt);
  void parseAssignment(Stmt &stmt);
  std::string parseModuleName();
  const Stmt *finish(Stmt &stmt, uint32_t begin);

  // ParseExpression.cpp
  Expr *make(Expr::Kind kind, uint32_t begin, std::vector<const Expr *> operands = {},
             StringRef text = "");
  const Expr *makeOperation(Operator op, uint32_t begin, std::vector<const Expr *> operands);
  bool atExpression() const;
  /// One item, or a tuple if there are commas.
  const Expr *parseCommas(llvm::function_ref<const Expr *()> parseItem, bool inSubscript = false);
  const Expr *parseExpressions();
  const Expr *parseTargets();
  const Expr *parseExpression();
  const Expr *parseLambda();
  std::vector<ParameterDef> parseParameters(StringRef closing);
  const Expr *parseLogical(Expr::Kind kind);
  const Expr *parseComparison();
  std::optional<Operator> acceptComparison();
  const Expr *parseBinary(unsigned lowestPrecedence);
  const Expr *parseUnary();
  const Expr *parsePostfix();
  const Expr *parseArgument();
  const Expr *parseSlice();
  const Expr *parseAtom();
  const Expr *parseBrackets(StringRef closing);
  const Expr *parseBraces();
  const Expr *parseComprehension(const Expr *element);

  // ParseLiteral.cpp
  const Expr *parseNumber();
  const Expr *parseStrings();
  void parseStringBody(Span body, bool isRaw, bool isFormatted, std::vector<const Expr *> &parts);

  Tree &tree;
  std::vector<Token> tokens;
  size_t next = 0;
  unsigned nesting;
  FunctionDef *function = nullptr;
};

} // namespace tile::dsl
