#include "Syntax/Ast.h"

namespace tile::dsl {

StringRef spelling(Operator op) {
  static constexpr std::array<llvm::StringLiteral, 27> spellings = {
      "+",  "-", "*",  "/", "//", "%",  "**",     "@",  "<<",     ">>", "&", "|", "^",  "==",
      "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in", "+",  "-", "~", "not"};
  return spellings[static_cast<size_t>(op)];
}

std::string dottedName(const Expr &expr) {
  if (expr.kind == Expr::Name)
    return expr.text;
  std::string base = expr.kind == Expr::Attribute ? dottedName(*expr.operands[0]) : "";
  return base.empty() ? base : base + "." + expr.text;
}

StringRef Import::boundName() const {
  if (!alias.empty())
    return alias;
  return member.empty() ? StringRef(module).split('.').first : member;
}

} // namespace tile::dsl
