// The lexer and the parser.
#include "Fuzz.h"
#include "Syntax/Ast.h"

void tile::fuzzing::fuzz(std::string_view input) {
  dsl::parseFile(std::make_unique<dsl::SourceFile>("input.py", input));
  dsl::parseExpression(std::make_unique<dsl::SourceFile>("input.py", input));
}
