// The syntax tree: plain data, with one node type for expressions and one for statements.
#pragma once

#include "Syntax/Source.h"

#include <deque>
#include <map>
#include <set>

namespace tile::dsl {

/// Compile-time integers. They hold every 64-bit value and the products of two; more is an error.
using Integer = __int128;

enum class Operator : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Power,
  MatrixMultiply,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  BitXor,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Is,
  IsNot,
  In,
  NotIn,
  Plus,
  Negate,
  Invert,
  Not,
};

StringRef spelling(Operator op);
inline bool isComparison(Operator op) {
  return op >= Operator::Equal && op <= Operator::GreaterEqual;
}

struct FunctionDef;

struct Expr {
  enum Kind : uint8_t {
    Name,   ///< `text`
    Int,    ///< `integer`
    Float,  ///< `real`
    String, ///< `text`
    None,
    True,
    False,
    Ellipsis,
    FormatString, ///< The concatenation of `operands`.
    Tuple,
    List,          ///< `operands`
    Dict,          ///< `operands`: key, value, key, ...
    Attribute,     ///< `operands[0].text`
    Subscript,     ///< `operands[0][operands[1]]`
    Slice,         ///< Three `operands`, each `None` where it is left out.
    Call,          ///< `operands[0](operands[1], ...)`
    Keyword,       ///< `text=operands[0]`, in a call.
    Starred,       ///< `*operands[0]`
    DoubleStarred, ///< `**operands[0]`
    Unary,
    Binary, ///< `op` on `operands`. A chain of comparisons is an `And` of them.
    And,
    Or,            ///< Two `operands`.
    Conditional,   ///< `operands[1] if operands[0] else operands[2]`
    Lambda,        ///< `function`
    Comprehension, ///< `[operands[0] operands[1] ...]`, where the others are `For`s and conditions.
    For,           ///< `for operands[0] in operands[1]`, in a comprehension.
    Unsupported,   ///< Valid Python with no meaning in a kernel; `text` names it.
  };

  Kind kind;
  Operator op = Operator::Add;
  /// The height of the tree below, which the parser limits.
  uint16_t height = 0;
  Span span;
  std::string text;
  Integer integer = 0;
  double real = 0;
  std::vector<const Expr *> operands;
  const FunctionDef *function = nullptr;
};

/// `a.b.c` for a chain of attributes of a name, and empty for anything else.
std::string dottedName(const Expr &expr);

struct Stmt;
using Block = std::vector<const Stmt *>;

/// One name of an import statement.
struct Import {
  unsigned level = 0; ///< The number of leading dots.
  std::string module;
  StringRef member; ///< Empty for `import module`, and `*` for all names.
  StringRef alias;  ///< Empty without `as`.
  Span span;

  StringRef boundName() const;
};

struct Stmt {
  enum Kind : uint8_t {
    Expression, ///< `value`
    Assign,     ///< `targets[0] = targets[1] = value`, or `targets[0]: annotation = value`
    Update,     ///< `targets[0] op= value`
    If,         ///< `value`, `body`, `otherwise`
    For,        ///< `for targets[0] in value`, `body`
    While,      ///< `value`, `body`
    Try,        ///< `body` (with the `else` block), `otherwise` (the first handler), `finally`
    With,       ///< `targets`, `body`
    Return,     ///< `value`, or null
    Assert,     ///< `value`, with the message in `annotation`
    Def,        ///< `function`
    Imports,    ///< `imports`
    Pass,
    Raise,
    Unsupported, ///< Valid Python with no meaning in a kernel; `text` names it.
    Invalid,     ///< A syntax error; `text` is the message and `errorSpan` the place.
  };

  Kind kind = Pass;
  Operator op = Operator::Add;
  Span span, errorSpan;
  std::string text;
  std::vector<const Expr *> targets;
  const Expr *value = nullptr, *annotation = nullptr;
  Block body, otherwise, finally;
  const FunctionDef *function = nullptr;
  std::vector<Import> imports;
  /// The names that it or a nested statement assigns or changes in place; `*` for a star import.
  std::vector<StringRef> boundNames;
};

struct ParameterDef {
  enum Kind : uint8_t { Plain, KeywordOnly, Variadic, Keywords };

  Kind kind = Plain;
  StringRef name;
  Span span;
  const Expr *annotation = nullptr, *defaultValue = nullptr;
};

struct FunctionDef {
  StringRef name;
  Span nameSpan;
  /// Where the statement begins; decorators and defaults see the names bound before it.
  uint32_t begin = 0;
  std::vector<const Expr *> decorators;
  std::vector<ParameterDef> parameters;
  Block body;
  const Stmt *firstError = nullptr;
  bool returnsValue = false;
};

/// A parsed file. It owns the text and all nodes.
struct Tree {
  std::unique_ptr<SourceFile> file;
  Block body;
  const Stmt *firstError = nullptr;
  /// The names in `global` statements, which host functions may assign at any time.
  std::vector<StringRef> globals;

  /// For each name, and for `*`, the statements of `body` that may bind it.
  std::map<StringRef, Block> binders;
  /// The plain names that are called anywhere.
  std::set<StringRef> called;

  std::deque<Expr> expressions;
  std::deque<Stmt> statements;
  std::deque<FunctionDef> functions;
};

/// Never fails: a statement with a syntax error becomes an `Invalid` node.
std::unique_ptr<Tree> parseFile(std::unique_ptr<SourceFile> file);
/// Parses text that is one expression, or several with commas, as a single statement.
std::unique_ptr<Tree> parseExpression(std::unique_ptr<SourceFile> file);

} // namespace tile::dsl
