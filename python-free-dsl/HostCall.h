// The arguments of a call that Python would have run, such as a decorator. Each is evaluated only
// if it is wanted, so the others may need host code.
#pragma once

#include "Evaluator/Evaluator.h"

namespace tile::dsl {

class HostCall {
public:
  /// `parameters` are in the order of positional arguments.
  HostCall(Program &program, Module &module, const Expr &call, ArrayRef<StringRef> parameters,
           bool allowsOthers = false)
      : evaluator(program, module, call.span.begin), module(module), call(call) {
    for (size_t i = 1; call.kind == Expr::Call && i < call.operands.size(); ++i) {
      const Expr *argument = call.operands[i];
      const bool isKeyword = argument->kind == Expr::Keyword;
      const bool isKnown =
          isKeyword ? llvm::is_contained(parameters, argument->text) : i <= parameters.size();
      if ((!isKnown && !allowsOthers) || argument->kind == Expr::Starred ||
          argument->kind == Expr::DoubleStarred)
        fail(argument->span, "this argument is not supported");
      if (const Expr *value = isKeyword ? argument->operands[0] : argument;
          isKnown && value->kind != Expr::None)
        arguments[isKeyword ? StringRef(argument->text) : parameters[i - 1]] = value;
    }
  }

  /// Calls `use` with the argument's value if it is given, and blames it for any complaint.
  void read(StringRef name, llvm::function_ref<void(const Value &)> use) {
    try {
      if (const Expr *argument = arguments.lookup(name))
        use(evaluator.evaluateKnown(*argument));
    } catch (const Complaint &complaint) {
      fail(arguments.lookup(name)->span, complaint.message);
    }
  }

  /// The last name of an argument such as `ComplexMode.CROSS`.
  std::string nameOf(StringRef name) {
    const Expr *argument = arguments.lookup(name);
    return argument ? resolveName(evaluator.program, module, call.span.begin, *argument) : "";
  }

  [[noreturn]] void fail(const Twine &message) const { fail(call.span, message); }

private:
  [[noreturn]] void fail(Span span, const Twine &message) const { evaluator.fail(span, message); }

  Evaluator evaluator;
  Module &module;
  const Expr &call;
  llvm::StringMap<const Expr *> arguments;
};

} // namespace tile::dsl
