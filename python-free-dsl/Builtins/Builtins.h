// The functions that cannot be written in the language. `stdlib/` declares each with `@native`,
// which gives it its parameters and defaults.
#pragma once

#include "Evaluator/Evaluator.h"

namespace tile::dsl {

/// The arguments of one call, by parameter name. A wrong argument is blamed at its own position.
class BuiltinCall {
public:
  BuiltinCall(Evaluator &evaluator, const FunctionDef &def, ArrayRef<CallArgument> arguments,
              Span site)
      : evaluator(evaluator), site(site), def(def), arguments(arguments) {}

  const Value &operator[](StringRef name) const { return find(name).value; }
  Semantics &rules() const { return evaluator.semantics(); }
  ir::Builder &builder() const { return rules().b; }

  /// Returns `read(argument)`, and points its complaints at the argument.
  template <typename Read> auto with(StringRef name, Read read) const {
    const CallArgument &argument = find(name);
    try {
      return read(argument.value);
    } catch (const Complaint &complaint) {
      evaluator.fail(argument.span.file ? argument.span : site, complaint.message,
                     complaint.needsHost);
    }
  }
  [[noreturn]] void refuse(StringRef name, const Twine &expected) const;

  int64_t integer(StringRef name) const;
  bool flag(StringRef name) const;
  std::string text(StringRef name) const;
  Type type(StringRef name) const;
  Tensor tensor(StringRef name) const;
  std::vector<Tensor> tensors(StringRef name) const;
  /// An integer or a tuple of them.
  Shape integers(StringRef name) const;
  /// A possibly negative axis of a tile of this rank.
  unsigned axis(StringRef name, size_t rank) const;

  Evaluator &evaluator;
  const Span site;

private:
  const CallArgument &find(StringRef name) const;

  const FunctionDef &def;
  ArrayRef<CallArgument> arguments;
};

struct NamedBuiltin {
  StringRef name;
  Builtin function;
};

ArrayRef<NamedBuiltin> getPythonBuiltins();
ArrayRef<NamedBuiltin> getShapeBuiltins();
ArrayRef<NamedBuiltin> getMathBuiltins();
ArrayRef<NamedBuiltin> getMemoryBuiltins();
ArrayRef<NamedBuiltin> getCollectiveBuiltins();
ArrayRef<NamedBuiltin> getDebugBuiltins();
/// Null if there is none.
Builtin findBuiltin(StringRef name);

/// Turns what the op's verifier finds into a complaint.
void requireValid(mlir::Operation *op);

} // namespace tile::dsl
