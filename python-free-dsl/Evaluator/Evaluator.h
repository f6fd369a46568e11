// Walks the syntax tree, computing what is known at compile time and emitting IR for the rest.
//
// The same evaluator serves kernels, module constants, grid expressions and `-D` values; outside a
// kernel it simply has nowhere to emit IR. Calls are inlined, so each sees its own constants.
#pragma once

#include "Evaluator/Modules.h"
#include "Evaluator/Semantics.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tile::dsl {

/// A `Complaint` that has found its place in the source.
struct EvaluationError {
  static EvaluationError of(const Stmt &invalid) { return {invalid.text, {invalid.errorSpan}}; }
  /// The position and the message, on one line.
  std::string summarize() const {
    return (chain.empty() ? "" : formatPosition(chain.front()) + ": ") + message;
  }

  std::string message;
  /// The place, and then the calls that led there.
  std::vector<Span> chain;
  bool needsHost = false;
};

struct CallArgument {
  Value value;
  /// Null for a default.
  Span span = {};
  /// Empty for a positional argument.
  StringRef name = {};
};

/// Evaluations may nest this deep, counting calls, blocks, operators and imported names alike.
inline constexpr unsigned maxEvaluationDepth = 1000;
inline constexpr unsigned maxCallDepth = 64;
/// The statements and expressions that one kernel may evaluate, with all loops unrolled.
inline constexpr uint64_t maxEvaluationSteps = 4'000'000;

/// Triton runs a `@constexpr_function` as Python, so it may call functions with no decorator.
inline bool isPlainPython(const FunctionInfo &function) {
  return function.kind == FunctionInfo::Host ||
         (function.kind == FunctionInfo::Constexpr && !function.def->decorators.empty() &&
          !function.module->isLibrary);
}

class Evaluator {
public:
  /// Evaluates at the top level of `module`, just before the offset `before`.
  Evaluator(Program &program, Module &module, uint32_t before = endOfFile,
            Semantics *semantics = nullptr)
      : program(program), rules(semantics), topLevel{.module = &module, .before = before} {}
  Evaluator(const Evaluator &) = delete;
  Evaluator &operator=(const Evaluator &) = delete;
  /// Sees `tl`, `cdiv` and `next_power_of_2`, and then the names of the main file.
  static Evaluator forCommandLine(Program &program) { return Evaluator(program); }

  // Expressions.cpp
  Value evaluate(const Expr &expr);
  /// Refuses an `Unknown`.
  Value evaluateKnown(const Expr &expr);
  /// The truth of an expression that must be known at compile time.
  bool evaluateCondition(const Expr &expr);
  Value evaluateImport(const Import &import);
  void setVariable(StringRef name, Value value) { frame->state.variables[name] = std::move(value); }

  // Attributes.cpp
  std::optional<Value> findAttribute(const Value &object, StringRef name, Span site);

  // Statements.cpp
  /// The value that a top-level statement gives to `name`.
  Value evaluateBinding(const Stmt &stmt, StringRef name);

  // Calls.cpp
  Value call(const Value &callee, std::vector<CallArgument> arguments, Span site);
  /// Runs a function that no source calls, with one value for each parameter.
  Value run(const FunctionInfo &function, ArrayRef<Value> arguments);

  /// Complains outside a kernel.
  Semantics &semantics() const;
  [[noreturn]] void fail(Span span, const Twine &message, bool needsHost = false) const;
  /// `span` and the calls that led to it, without the places inside `stdlib/`.
  std::vector<Span> callChain(Span span) const;

  Program &program;

private:
  explicit Evaluator(Program &program) : Evaluator(program, program.library("_command_line")) {
    topLevel.fallback = &program.main();
  }

  /// What the branches of a run-time `if` may change.
  struct State {
    llvm::MapVector<StringRef, Value> variables;
    /// A bool, or after a run-time `if` a scalar.
    Value hasReturned = false;
    std::optional<Value> result;
  };

  struct Frame {
    Module *module;
    uint32_t before = endOfFile;
    Module *fallback = nullptr;
    const FunctionInfo *function = nullptr;
    Frame *caller = nullptr;
    Span callSite = {};
    /// Of the innermost call that the user wrote.
    mlir::LocationAttr callLocation = {};
    unsigned callDepth = 0;
    bool isInLoop = false;
    State state;
  };

  /// Runs `action` as the work of the source at `span`, which gets the blame for its complaints.
  template <typename Action> auto at(Span span, Action action) {
    enter(span);
    llvm::SaveAndRestore deeper(program.depth, program.depth + 1);
    try {
      return action();
    } catch (const Complaint &complaint) {
      fail(span, complaint.message, complaint.needsHost);
    }
  }
  void enter(Span span);
  mlir::Location locationOf(Span span) const;
  /// Gives the ops that follow the location of `span`.
  void emitAt(Span span) const;

  // Expressions.cpp
  Value evaluateNode(const Expr &expr);
  Value lookUp(StringRef name);
  Value applyBinary(Operator op, const Value &left, const Value &right);
  Value evaluateUnary(const Expr &expr);
  Value evaluateLogical(const Expr &expr);
  Value evaluateSubscript(const Expr &expr);
  std::vector<Value> evaluateItems(ArrayRef<const Expr *> items);
  void comprehend(ArrayRef<const Expr *> clauses, llvm::function_ref<void()> addItem);

  // Attributes.cpp
  Value evaluateAttribute(const Expr &expr);
  std::optional<Value> findMethod(const Value &object, StringRef module, StringRef name, Span site);

  // Statements.cpp
  void execute(const Stmt &stmt);
  void executeBlock(ArrayRef<const Stmt *> block, bool endsFunction = false);
  bool appendToList(const Expr &call);
  void executeAssignment(const Stmt &stmt);
  void assign(const Expr &target, const Value &value);
  void unpack(const Expr &target, const Value &value);
  /// In a `@jit` function, turns numbers into typed scalars, as assignment and `return` do.
  Value decay(const Value &value);

  // ControlFlow.cpp
  Value evaluateConditional(const Expr &expr);
  /// A bool if it is known at compile time, and a scalar otherwise.
  Value evaluateTest(const Expr &expr);
  void branch(const Value &test, llvm::function_ref<void()> whenTrue,
              llvm::function_ref<void()> whenFalse);
  void unlessReturned(llvm::function_ref<void()> action);
  void executeFor(const Stmt &stmt);
  void emitFor(const Stmt &stmt, const Range &range);
  void executeWhile(const Stmt &stmt);
  class LoopState;

  // Calls.cpp
  bool canCall(const FunctionInfo &callee) const {
    return callee.kind != FunctionInfo::Host || program.callsPlainFunctions ||
           (frame->function && isPlainPython(*frame->function));
  }
  Value evaluateCall(const Expr &expr);
  std::vector<CallArgument> bindArguments(const FunctionInfo &function,
                                          std::vector<CallArgument> arguments);
  Value runBody(const FunctionInfo &function, ArrayRef<CallArgument> arguments, Span site);

  // Definitions.cpp
  Value define(const FunctionDef &def);
  Value defineLambda(const FunctionDef &def);

  Semantics *rules;
  Frame topLevel;
  Frame *frame = &topLevel;
  uint64_t steps = 0;
};

/// The message for a statement that no kernel may run, or nothing.
std::optional<std::string> explainUnsupported(const Stmt &stmt);
/// Whether some kind of value has this attribute.
bool isAttributeOfAnyValue(Program &program, StringRef name);
inline bool isPointwise(const std::optional<Value> &value) {
  return value && value->is<Function>() && value->get<Function>()->info->pointwise;
}

/// The last name of what `expr` refers to, seen through aliases where that is possible.
std::string resolveName(Program &program, Module &module, uint32_t before, const Expr &expr);
/// Whether an annotation says `tl.constexpr`, under any alias.
bool isConstexprAnnotation(Program &program, Module &module, const Expr *annotation);

} // namespace tile::dsl
