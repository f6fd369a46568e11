// Making tiles, and changing their shape or type.
#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"

namespace tile::dsl {
namespace {

template <typename Op> Value queryGrid(BuiltinCall &call) {
  const int64_t axis = call.integer("axis");
  if (axis < 0 || axis > 2)
    call.refuse("axis", "0, 1 or 2");
  return Tensor{Op::create(call.builder(), static_cast<uint32_t>(axis)), {DType::I32}};
}

Value arange(BuiltinCall &call) {
  const int64_t start = call.integer("start"), end = call.integer("end");
  if (start != static_cast<int32_t>(start) || end <= start ||
      end - 1 != static_cast<int32_t>(end - 1))
    complain("tl.arange needs a start below its end, both within 32 bits, but has " + Twine(start) +
             " and " + Twine(end));
  call.with("end", [&](const Value &) { checkShape(end - start); });
  return Tensor{ir::ArangeOp::create(call.builder(), call.rules().toIr({DType::I32}, end - start),
                                     static_cast<int32_t>(start), end),
                {DType::I32}};
}

Value full(BuiltinCall &call) {
  const Shape shape = call.integers("shape");
  call.with("shape", [&](const Value &) { checkShape(shape); });
  const Type type = call.type("dtype");
  return call.with("value", [&](const Value &value) {
    return call.rules().broadcastTo(call.rules().convert(value, type), shape);
  });
}

/// Rounds to nearest, and steps back where that went away from zero.
Tensor truncateTowardZero(Semantics &rules, const Tensor &input, const Type &to) {
  ir::Builder &b = rules.b;
  const Tensor nearest = rules.cast(input, to);
  const mlir::Value back = rules.cast(nearest, input.type).ir;
  auto magnitude = [&](mlir::Value value) { return b.shift(b.toBits(value), 1); };
  const mlir::Value isNumber =
      b.make<mlir::arith::CmpFOp>(mlir::arith::CmpFPredicate::ORD, input.ir, input.ir);
  const mlir::Value grew = b.bitAnd(
      isNumber, b.compare(mlir::arith::CmpIPredicate::ugt, magnitude(back), magnitude(input.ir)));
  return {b.bitcast(b.sub(b.toBits(nearest.ir), b.resize(grew, bitsOf(to.dtype), false)),
                    rules.toIr(to)),
          to};
}

Value cast(BuiltinCall &call) {
  Semantics &rules = call.rules();
  const Type to = call.type("dtype");
  Tensor input = call.tensor("input");
  if (call.flag("bitcast"))
    return rules.bitcast(input, to);
  if (const Value &rounding = call["fp_downcast_rounding"];
      !rounding.is<None>() && rounding != Value(std::string("rtne"))) {
    if (rounding != Value(std::string("rtz")))
      call.refuse("fp_downcast_rounding", "'rtne' or 'rtz'");
    if (input.type.isFloat() && to.isFloat() && bitsOf(to.dtype) < bitsOf(input.type.dtype))
      return truncateTowardZero(rules, input, to);
  }
  if (call["input"].is<double>() && to.is(DType::F64))
    return rules.convert(call["input"], to);
  if (input.type.is(DType::I32) && to.isInteger())
    input.ir = rules.b.make<ir::HintOp>(input.ir, nullptr, nullptr, rules.b.getUnitAttr());
  Tensor result = rules.cast(input, to);
  result.exact = result.unrounded = nullptr;
  return result;
}

Value makeBlockType(BuiltinCall &call) {
  Type type = call.type("element_ty");
  type.shape = call.integers("shape");
  call.with("shape", [&](const Value &) { checkShape(type.shape); });
  return type;
}

Value permute(BuiltinCall &call) {
  const Tensor input = call.tensor("input");
  llvm::SmallVector<int32_t> order;
  Shape shape;
  for (int64_t axis : call.integers("dims")) {
    order.push_back(static_cast<int32_t>(resolveIndex(Integer{axis}, input.shape().size())));
    shape.push_back(input.shape()[order.back()]);
  }
  if (!std::ranges::is_permutation(
          order, llvm::to_vector(llvm::seq<int32_t>(static_cast<int32_t>(input.shape().size())))))
    call.refuse("dims", "each dimension of " + toText(input.shape()) + " once");
  return shape.empty() ? input
                       : Tensor{call.builder().make<ir::PermuteOp>(
                                    call.rules().toIr(input.type, shape), input.ir, order),
                                input.type};
}

Value broadcast(BuiltinCall &call) {
  std::vector<Tensor> tensors = call.tensors("inputs");
  call.rules().broadcast(tensors);
  return Value::of(std::vector<Value>(tensors.begin(), tensors.end()));
}

Value hint(BuiltinCall &call) {
  if (!call["input"].is<Tensor>())
    return call["input"];
  const Tensor input = call.tensor("input");
  Shape values = call.integers("values");
  if (values.size() != std::max<size_t>(input.shape().size(), 1))
    call.refuse("values", "one integer for each dimension of " + toText(input.shape()));
  if (input.type.isFloat())
    return call["input"];
  // Only the powers of two in a promise can be used.
  for (int64_t &value : values)
    value = value > 0 ? value & -value : 1;
  const auto promise = call.builder().getDenseI64ArrayAttr(values);
  const bool isContiguity = call.flag("contiguous");
  return Tensor{call.builder().make<ir::HintOp>(input.ir, isContiguity ? nullptr : promise,
                                                isContiguity ? promise : nullptr, nullptr),
                input.type};
}

} // namespace

ArrayRef<NamedBuiltin> getShapeBuiltins() {
  static const auto builtins = std::to_array<NamedBuiltin>({
      {"program_id", queryGrid<ir::ProgramIdOp>},
      {"num_programs", queryGrid<ir::NumProgramsOp>},
      {"arange", arange},
      {"full", full},
      {"block_type", makeBlockType},
      {"cast", cast},
      {"to_tensor", [](BuiltinCall &call) -> Value { return call.tensor("x"); }},
      {"_broadcast", broadcast},
      {"_broadcast_to",
       [](BuiltinCall &call) -> Value {
         return call.rules().broadcastTo(call.tensor("input"), call.integers("shape"));
       }},
      {"_reshape",
       [](BuiltinCall &call) -> Value {
         return call.rules().reshape(call.tensor("input"), call.integers("shape"));
       }},
      {"_permute", permute},
      {"_hint", hint},
  });
  return builtins;
}

} // namespace tile::dsl
