// Functions that combine the elements along an axis.
#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"

#include "mlir/IR/PatternMatch.h"

namespace tile::dsl {
namespace {

/// Fills the op's region by calling `combine_fn` on two scalars of each input.
void buildCombiner(BuiltinCall &call, mlir::Operation *op, ArrayRef<Tensor> inputs) {
  Semantics &rules = call.rules();
  mlir::OpBuilder::InsertionGuard guard(rules.b);
  mlir::Block *body = rules.b.createBlock(&op->getRegion(0));
  std::vector<CallArgument> arguments;
  for (const Tensor &input : llvm::concat<const Tensor>(inputs, inputs))
    arguments.push_back(
        {Tensor{body->addArgument(rules.toIr(input.type), op->getLoc()), input.type}});

  const Value combined = call.evaluator.call(call["combine_fn"], std::move(arguments), call.site);
  const std::vector<Value> results =
      combined.is<Tuple>() ? iterate(combined) : std::vector{combined};
  if (results.size() != inputs.size())
    complain("the combiner must return " + Twine(inputs.size()) + " values, but returns " +
             Twine(results.size()));
  llvm::SmallVector<mlir::Value> yielded;
  for (auto [result, input] : llvm::zip(results, inputs)) {
    if (!rules.toTensor(result).shape().empty())
      complain("the combiner must return scalars, but returns " + describe(result));
    yielded.push_back(rules.convert(result, input.type).ir);
  }
  ir::YieldOp::create(rules.b, yielded);

  // A combiner runs on many elements at once, so it cannot branch.
  mlir::IRRewriter rewriter(op->getContext());
  body->walk([&](mlir::scf::IfOp branch) {
    if (mlir::isMemoryEffectFree(branch))
      ir::replaceWithWhere(rewriter, branch);
  });
  // Tiles that only served a compile-time question, such as the type of a promotion, go too.
  for (mlir::Operation &inner : llvm::make_early_inc_range(llvm::reverse(*body)))
    if (mlir::isOpTriviallyDead(&inner))
      inner.erase();
  requireValid(op);
}

template <typename Op> Value combineAlongAxis(BuiltinCall &call) {
  std::vector<Tensor> inputs = call.tensors("inputs");
  if (inputs.empty())
    call.refuse("inputs", "at least one tile");
  call.rules().broadcast(inputs);
  const auto operands = llvm::map_to_vector(inputs, [](const Tensor &input) { return input.ir; });
  const unsigned axis = call.axis("axis", inputs.front().shape().size());
  Op op;
  if constexpr (std::same_as<Op, ir::ScanOp>)
    op = Op::create(call.builder(), mlir::ValueRange(operands).getTypes(), operands, axis,
                    call.flag("reverse"));
  else
    op = Op::create(call.builder(), operands, axis);
  buildCombiner(call, op, inputs);
  std::vector<Value> results;
  for (auto [result, input] : llvm::zip(op.getResults(), inputs))
    results.emplace_back(Tensor{result, input.type});
  return Value::of(std::move(results));
}

Value dot(BuiltinCall &call) {
  const Tensor sums = call.tensor("acc");
  auto op = ir::DotOp::create(call.builder(), call.tensor("a").ir, call.tensor("b").ir, sums.ir,
                              call.flag("is_tf32"));
  requireValid(op);
  return Tensor{op, sums.type};
}

} // namespace

ArrayRef<NamedBuiltin> getCollectiveBuiltins() {
  static const auto builtins =
      std::to_array<NamedBuiltin>({{"_dot", dot},
                                   {"_reduce", combineAlongAxis<ir::ReduceOp>},
                                   {"_scan", combineAlongAxis<ir::ScanOp>}});
  return builtins;
}

} // namespace tile::dsl
