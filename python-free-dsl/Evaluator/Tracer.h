// Turns a heuristic into a `Formula`, by calling it on arguments that record what is done with
// them. Where it asks whether one is true, it is run again for each answer.
#pragma once

#include "Evaluator/Value.h"
#include "tile/Runtime/Formula.h"

#include <map>

namespace tile::dsl {

class Tracer {
public:
  explicit Tracer(Formula &formula) : formula(formula) {}

  Value argument(size_t parameter) {
    return make({Formula::Op::Argument, {}, static_cast<int64_t>(parameter)});
  }
  /// The node that computes what `run` returns. A path that cannot be followed becomes a `Fail`.
  uint32_t trace(llvm::function_ref<Value()> run);

  /// For the evaluator. At least one operand is a `Traced`.
  static Value apply(Operator op, const Value &left, const Value &right);
  static Value apply(Operator op, const Traced &operand);
  /// `name` is one of `Formula::spellings`.
  static Value call(StringRef name, const Traced &operand);
  static bool decide(const Traced &condition);

private:
  struct Undecided {
    uint32_t node;
  };

  Traced make(Formula::Node node);
  uint32_t toNode(const Value &value);
  uint32_t explore(llvm::function_ref<Value()> run);

  Formula &formula;
  /// The nodes by their text, so that a second run makes the same ones.
  std::map<std::string, uint32_t> known;
  std::map<uint32_t, bool> decisions;
  unsigned runs = 0;
};

} // namespace tile::dsl
