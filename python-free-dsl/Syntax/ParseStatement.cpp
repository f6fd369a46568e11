#include "Syntax/Parser.h"

#include "llvm/ADT/STLExtras.h"

namespace tile::dsl {

static void collectTargets(const Expr &target, std::vector<StringRef> &names) {
  if (target.kind == Expr::Name)
    names.emplace_back(target.text);
  else if (target.kind == Expr::Subscript)
    collectTargets(*target.operands[0], names);
  else if (target.kind == Expr::Tuple || target.kind == Expr::List || target.kind == Expr::Starred)
    for (const Expr *item : target.operands)
      collectTargets(*item, names);
}

/// The list or dict that a call such as `configs.append(x)` changes, or null.
static const Expr *getChangedContainer(const Expr &expr) {
  const Expr *callee = expr.kind == Expr::Call ? expr.operands[0] : nullptr;
  bool changes = callee && callee->kind == Expr::Attribute &&
                 llvm::is_contained<StringRef>({"append", "extend", "insert", "pop", "remove",
                                                "clear", "reverse", "update", "setdefault"},
                                               callee->text);
  return changes ? callee->operands[0] : nullptr;
}

static Stmt invalidStatement(const SyntaxError &error) {
  return {.kind = Stmt::Invalid, .errorSpan = error.span, .text = error.message};
}

const Stmt *Parser::finish(Stmt &stmt, uint32_t begin) {
  stmt.span = spanFrom(begin);
  std::vector<StringRef> &names = stmt.boundNames;
  for (const Expr *target : stmt.targets)
    collectTargets(*target, names);
  if (const Expr *container =
          stmt.kind == Stmt::Expression ? getChangedContainer(*stmt.value) : nullptr)
    collectTargets(*container, names);
  for (const Import &import : stmt.imports)
    names.push_back(import.boundName());
  for (const Stmt *nested : llvm::concat<const Stmt *>(stmt.body, stmt.otherwise, stmt.finally))
    llvm::append_range(names, nested->boundNames);
  llvm::sort(names);
  names.erase(llvm::unique(names), names.end());
  return &stmt;
}

Block Parser::parseStatements() {
  Block block;
  while (peek().kind != Token::End && peek().kind != Token::Dedent) {
    const size_t start = next;
    try {
      parseLine(block);
    } catch (const SyntaxError &error) {
      skipStatement(start);
      Stmt &stmt = tree.statements.emplace_back(invalidStatement(error));
      // Whoever uses a name that this statement was meant to bind gets the error.
      for (size_t i = start; i + 1 < next && tokens[i + 1].kind != Token::Indent; ++i)
        if (textOf(tokens[i]) == "def" || (i == start && textOf(tokens[i + 1]) == "="))
          stmt.boundNames.push_back(textOf(tokens[textOf(tokens[i]) == "def" ? i + 1 : i]));
      block.push_back(finish(stmt, tokens[start].begin));
      if (function && !function->firstError)
        function->firstError = &stmt;
      if (!tree.firstError)
        tree.firstError = &stmt;
    }
  }
  return block;
}

/// Moves to the end of the line that has the fault, and past the block that follows it.
void Parser::skipStatement(size_t start) {
  if (next > start &&
      (tokens[next - 1].kind == Token::Newline || tokens[next - 1].kind == Token::Dedent) &&
      peek().kind != Token::Indent && !at("def"))
    return;
  while (peek().kind != Token::End && peek().kind != Token::Indent && !accept(Token::Newline))
    ++next;
  if (peek().kind != Token::Indent)
    return;
  int depth = 0;
  do {
    depth += peek().kind == Token::Indent ? 1 : peek().kind == Token::Dedent ? -1 : 0;
    ++next;
  } while (depth > 0 && peek().kind != Token::End);
}

void Parser::parseLine(Block &block) {
  uint32_t begin = peek().begin;
  if (Stmt compound; parseCompound(compound)) {
    block.push_back(finish(tree.statements.emplace_back(std::move(compound)), begin));
    return;
  }
  do {
    begin = peek().begin;
    Stmt &stmt = tree.statements.emplace_back();
    parseSimple(stmt);
    if (!at(";") && peek().kind != Token::Newline)
      failExpecting("the end of the statement");
    block.push_back(finish(stmt, begin));
    accept(";");
  } while (!accept(Token::Newline));
}

Block Parser::parseBlock() {
  auto nested = nest();
  expect(":");
  Block block;
  if (!accept(Token::Newline)) {
    parseLine(block);
    return block;
  }
  if (!accept(Token::Indent))
    failExpecting("an indented block");
  block = parseStatements();
  accept(Token::Dedent);
  return block;
}

bool Parser::parseCompound(Stmt &stmt) {
  accept("async");
  if (accept("if")) {
    parseIf(stmt);
  } else if (at("for") || at("while")) {
    parseLoop(stmt);
  } else if (accept("try")) {
    parseTry(stmt);
  } else if (accept("with")) {
    parseWith(stmt);
  } else if (at("@") || at("def") || at("class")) {
    parseDefinition(stmt);
  } else if (at("match") || at("case")) {
    // These are keywords only on a line that opens a block.
    size_t end = next;
    while (tokens[end].kind != Token::Newline && tokens[end].kind != Token::End)
      ++end;
    if (textOf(tokens[end - 1]) != ":")
      return false;
    skipStatement(next);
    stmt = {.kind = Stmt::Unsupported, .text = "'match'"};
  } else {
    return false;
  }
  return true;
}

void Parser::parseIf(Stmt &stmt) {
  stmt.kind = Stmt::If;
  stmt.value = parseExpression();
  stmt.body = parseBlock();
  uint32_t begin = peek().begin;
  if (accept("else")) {
    stmt.otherwise = parseBlock();
  } else if (accept("elif")) {
    auto nested = nest();
    Stmt &rest = tree.statements.emplace_back();
    parseIf(rest);
    stmt.otherwise = {finish(rest, begin)};
  }
}

void Parser::parseLoop(Stmt &stmt) {
  stmt.kind = at("for") ? Stmt::For : Stmt::While;
  ++next;
  if (stmt.kind == Stmt::For) {
    stmt.targets = {parseTargets()};
    expect("in");
  }
  stmt.value = parseExpressions();
  stmt.body = parseBlock();
  if (accept("else")) {
    stmt.otherwise = parseBlock();
    stmt.kind = Stmt::Unsupported;
    stmt.text = "a loop with 'else'";
  }
}

void Parser::parseTry(Stmt &stmt) {
  stmt.kind = Stmt::Try;
  stmt.body = parseBlock();
  while (accept("except")) {
    if (!at(":"))
      parseExpressions();
    if (accept("as"))
      expectName();
    Block handler = parseBlock();
    if (stmt.otherwise.empty())
      stmt.otherwise = std::move(handler);
  }
  if (accept("else"))
    llvm::append_range(stmt.body, parseBlock());
  if (accept("finally"))
    stmt.finally = parseBlock();
}

void Parser::parseWith(Stmt &stmt) {
  stmt.kind = Stmt::With;
  // Only the names that it binds matter.
  for (int depth = 0;
       (depth > 0 || !at(":")) && peek().kind != Token::Newline && peek().kind != Token::End;) {
    depth += at("(") || at("[") || at("{") ? 1 : at(")") || at("]") || at("}") ? -1 : 0;
    if (accept("as"))
      stmt.targets.push_back(parsePostfix());
    else
      ++next;
  }
  stmt.body = parseBlock();
}

void Parser::parseDefinition(Stmt &stmt) {
  FunctionDef &def = tree.functions.emplace_back(FunctionDef{.begin = peek().begin});
  while (accept("@")) {
    def.decorators.push_back(parseExpression());
    if (!accept(Token::Newline))
      failExpecting("the end of the decorator");
  }
  accept("async");
  const bool isClass = accept("class");
  if (!isClass)
    expect("def");
  def.nameSpan = spanOf(peek());
  def.name = expectName();
  stmt.boundNames = {def.name};
  if (accept("["))
    parseParameters("]");

  llvm::SaveAndRestore inside(function, &def);
  if (isClass) {
    for (bool hasBases = accept("("); hasBases && !accept(")"); accept(","))
      parseArgument();
    parseBlock();
    stmt.kind = Stmt::Unsupported;
    stmt.text = "a class";
    return;
  }
  expect("(");
  def.parameters = parseParameters(")");
  if (accept("->"))
    parseExpression();
  def.body = parseBlock();
  stmt.kind = Stmt::Def;
  stmt.function = &def;
}

void Parser::parseSimple(Stmt &stmt) {
  auto unsupported = [&](StringRef keyword) {
    stmt.kind = Stmt::Unsupported;
    stmt.text = "'" + keyword.str() + "'";
  };
  StringRef word = textOf(peek());
  if (accept("pass")) {
    stmt.kind = Stmt::Pass;
  } else if (accept("break") || accept("continue")) {
    unsupported(word);
  } else if (accept("del")) {
    unsupported(word);
    stmt.targets = {parseExpressions()};
  } else if (accept("global") || accept("nonlocal")) {
    unsupported(word);
    do
      tree.globals.push_back(expectName());
    while (accept(","));
  } else if (accept("return")) {
    stmt.kind = Stmt::Return;
    stmt.value = atExpression() ? parseExpressions() : nullptr;
    if (function && stmt.value && stmt.value->kind != Expr::None)
      function->returnsValue = true;
  } else if (accept("raise")) {
    stmt.kind = Stmt::Raise;
    stmt.value = atExpression() ? parseExpression() : nullptr;
    if (accept("from"))
      parseExpression();
  } else if (accept("assert")) {
    stmt.kind = Stmt::Assert;
    stmt.value = parseExpression();
    stmt.annotation = accept(",") ? parseExpression() : nullptr;
  } else if (at("import") || at("from")) {
    parseImport(stmt);
  } else {
    parseAssignment(stmt);
  }
}

std::string Parser::parseModuleName() {
  std::string name = expectName().str();
  while (accept("."))
    name += "." + expectName().str();
  return name;
}

void Parser::parseImport(Stmt &stmt) {
  stmt.kind = Stmt::Imports;
  Import import;
  const bool isFrom = accept("from");
  if (isFrom) {
    for (; at(".") || at("..."); ++next)
      import.level += textOf(peek()).size();
    if (!at("import") || !import.level)
      import.module = parseModuleName();
  }
  expect("import");
  const bool hasBrackets = accept("(");
  do {
    if (hasBrackets && at(")"))
      break;
    uint32_t begin = peek().begin;
    if (isFrom)
      import.member = accept("*") ? "*" : expectName();
    else
      import.module = parseModuleName();
    import.span = spanFrom(begin);
    import.alias = accept("as") ? expectName() : "";
    stmt.imports.push_back(import);
  } while (accept(","));
  if (hasBrackets)
    expect(")");
}

void Parser::parseAssignment(Stmt &stmt) {
  stmt.kind = Stmt::Expression;
  stmt.value = parseExpressions();
  if (accept(":")) {
    stmt.annotation = parseExpression();
    if (!at("=")) {
      stmt.kind = Stmt::Pass;
      return;
    }
  }
  while (accept("=")) {
    stmt.kind = Stmt::Assign;
    stmt.targets.push_back(std::exchange(stmt.value, parseExpressions()));
  }
  StringRef text = textOf(peek());
  if (stmt.kind != Stmt::Expression || peek().kind != Token::Operator || !text.consume_back("="))
    return;
  for (auto op = Operator::Add; op <= Operator::BitXor;
       op = static_cast<Operator>(llvm::to_underlying(op) + 1)) {
    if (spelling(op) != text)
      continue;
    ++next;
    stmt.kind = Stmt::Update;
    stmt.op = op;
    stmt.targets = {std::exchange(stmt.value, parseExpressions())};
    return;
  }
}

std::unique_ptr<Tree> parseFile(std::unique_ptr<SourceFile> file) {
  auto tree = std::make_unique<Tree>();
  tree->file = std::move(file);
  tree->body = Parser(*tree, lexFile(*tree->file)).parseStatements();
  for (const Stmt *stmt : tree->body)
    for (StringRef name : stmt->boundNames)
      tree->binders[name].push_back(stmt);
  for (const Expr &expr : tree->expressions)
    if (expr.kind == Expr::Call && expr.operands[0]->kind == Expr::Name)
      tree->called.insert(expr.operands[0]->text);
  return tree;
}

std::unique_ptr<Tree> parseExpression(std::unique_ptr<SourceFile> file) {
  auto tree = std::make_unique<Tree>();
  tree->file = std::move(file);
  Span all{tree->file.get(), 0, static_cast<uint32_t>(tree->file->text().size())};
  try {
    const Expr *value = Parser(*tree, lexExpression(all)).parseAll();
    tree->body = {&tree->statements.emplace_back(
        Stmt{.kind = Stmt::Expression, .span = all, .value = value})};
  } catch (const SyntaxError &error) {
    tree->firstError = &tree->statements.emplace_back(invalidStatement(error));
  }
  return tree;
}

} // namespace tile::dsl
