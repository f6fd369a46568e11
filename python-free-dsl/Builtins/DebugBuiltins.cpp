// Assertions and printing, at compile time and at run time.
#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"

#include "llvm/ADT/StringExtras.h"

namespace tile::dsl {
namespace {

Value staticAssert(BuiltinCall &call) {
  if (call.flag("cond"))
    return None{};
  const std::string message = toText(call["msg"]);
  complain("static assertion failed" + (message.empty() ? "" : ": " + message));
}

Value staticPrint(BuiltinCall &call) {
  call.evaluator.program.log(llvm::join(
      llvm::map_range(iterate(call["values"]), [](const Value &value) { return toText(value); }),
      call.text("sep")));
  return None{};
}

Value assertScalar(BuiltinCall &call) {
  ir::AssertOp::create(call.builder(), call.tensor("cond").ir, toText(call["msg"]));
  return None{};
}

/// One line for each element. A piece is a string, which stays text whatever it holds, or a pair of
/// a `printf` conversion and a value.
Value print(BuiltinCall &call) {
  std::string format;
  std::vector<Tensor> operands;
  for (const Value &piece : iterate(call["pieces"])) {
    if (const auto *pair = piece.get<Tuple>()) {
      format += toText(pair->items->front());
      operands.push_back(call.rules().toTensor(pair->items->back()));
      continue;
    }
    for (char c : toText(piece))
      format += c == '%' ? "%%" : c == '\0' ? "\\0" : std::string(1, c);
  }
  call.rules().broadcast(operands);
  ir::PrintOp::create(
      call.builder(), format + "\n",
      llvm::map_to_vector(operands, [](const Tensor &operand) { return operand.ir; }));
  return None{};
}

} // namespace

ArrayRef<NamedBuiltin> getDebugBuiltins() {
  static const auto builtins = std::to_array<NamedBuiltin>({{"static_assert", staticAssert},
                                                            {"static_print", staticPrint},
                                                            {"_assert", assertScalar},
                                                            {"_print", print}});
  return builtins;
}

} // namespace tile::dsl
