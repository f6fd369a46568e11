// Elementwise functions.
#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"
#include "tile/Dialect/MathTable.h"

namespace tile::dsl {
namespace {

/// An op whose operands and results all have one type. `stdlib/` chooses the op and the type.
Value applyOp(BuiltinCall &call) {
  ir::Builder &b = call.builder();
  return call.rules().compute(
      iterate(call["operands"]), call.type("dtype").dtype, [&](mlir::ValueRange operands) {
        mlir::OperationState state(b.getLoc(), call.text("name"));
        state.addOperands(operands);
        state.types.assign(state.name.getStringRef().ends_with("_extended") ? 2 : 1,
                           operands[0].getType());
        mlir::Operation *op = b.mlir::OpBuilder::create(state);
        return op->getNumResults() == 1 ? b.foldNew(op) : op->getResult(call.integer("result"));
      });
}

Value commonType(BuiltinCall &call) {
  const std::vector<Value> operands = iterate(call["operands"]);
  DType type = Semantics::commonType(operands.front(), operands.back());
  for (const Value &operand : operands)
    type = promote(type, Semantics::typeOf(operand).dtype, false, operand.isNumber());
  return type;
}

/// Picks the row whose integer operands are integers, at the precision of the widest float.
const MathFunction *chooseRow(StringRef name, ArrayRef<Value> operands) {
  const auto types = llvm::map_to_vector(operands, Semantics::typeOf);
  const bool isWide = llvm::any_of(operands, [](const Value &operand) {
    return operand.is<Tensor>() && operand.get<Tensor>()->type.is(DType::F64);
  });
  const MathFunction *best = nullptr;
  size_t fewestConversions = operands.size();
  for (const MathFunction &row : getMathTable()) {
    if (row.name != name || row.signature.size() != operands.size() + 1)
      continue;
    size_t conversions = 0;
    for (auto [letter, type] : llvm::zip(row.signature, types)) {
      const bool fits = letter == 'i' || letter == 'l'
                            ? type.isInteger() && (bitsOf(type.dtype) == 64) == (letter == 'l')
                            : !type.isPointer && (letter == 'd') == isWide;
      conversions += !fits                                                  ? operands.size()
                     : type.isInteger() && (letter == 'f' || letter == 'd') ? 1
                                                                            : 0;
    }
    const bool onlyLiterals =
        llvm::all_of(operands, [](const Value &operand) { return operand.isNumber(); });
    if (conversions < fewestConversions ||
        (!best && onlyLiterals && conversions == operands.size() && row.signature.front() == 'f')) {
      best = &row;
      fewestConversions = conversions;
    }
  }
  return best;
}

Value libdevice(BuiltinCall &call) {
  Semantics &rules = call.rules();
  const std::string name = call.text("name");
  const std::vector<Value> operands = iterate(call["operands"]);
  const MathFunction *row = chooseRow(name, operands);
  if (!row)
    complain("'" + name + "' is not defined for " + toText(call["operands"]));

  auto dtypeOf = [](char letter) {
    return letter == 'f'   ? DType::F32
           : letter == 'd' ? DType::F64
           : letter == 'i' ? DType::I32
                           : DType::I64;
  };
  auto emit = [&](mlir::ValueRange values) {
    const mlir::Type result =
        ir::getResultType(*ir::findMathFunction(name, values.getTypes()), rules.b.getContext());
    return rules.b.make<ir::MathOp>(ir::withElement(values[0].getType(), result), name, values);
  };
  const std::vector<mlir::Type> doubles(operands.size(), rules.b.getF64Type());
  if (row->signature.find_first_not_of('f') == std::string::npos &&
      ir::findMathFunction(name, doubles))
    return rules.compute(operands, DType::F32, emit);

  std::vector<Tensor> converted;
  for (auto [letter, operand] : llvm::zip(row->signature, operands))
    converted.push_back(rules.convert(operand, {dtypeOf(letter)}));
  rules.broadcast(converted);
  return Tensor{
      emit(llvm::map_to_vector(converted, [](const Tensor &tensor) { return tensor.ir; })),
      {dtypeOf(row->signature.back())}};
}

Value inlineAsm(BuiltinCall &call) {
  Semantics &rules = call.rules();
  std::vector<Tensor> inputs = call.tensors("args");
  rules.broadcast(inputs);
  const bool isTuple = call["dtype"].is<Tuple>();
  const std::vector<Value> dtypes = isTuple ? iterate(call["dtype"]) : std::vector{call["dtype"]};
  llvm::SmallVector<mlir::Type> types;
  for (const Value &dtype : dtypes) {
    if (!dtype.is<Type>())
      call.refuse("dtype", "a type or a tuple of types");
    types.push_back(rules.toIr(*dtype.get<Type>(),
                               inputs.empty() ? ArrayRef<int64_t>() : inputs.front().shape()));
  }
  const int64_t pack = call.integer("pack");
  if (pack < 1 || pack > 32 || !llvm::isPowerOf2_64(pack))
    call.refuse("pack", "a power of two up to 32");
  auto op = ir::InlineAsmOp::create(
      rules.b, types, call.text("asm"), call.text("constraints"), static_cast<uint32_t>(pack),
      call.flag("is_pure"),
      llvm::map_to_vector(inputs, [](const Tensor &input) { return input.ir; }));
  requireValid(op);
  std::vector<Value> results;
  for (auto [result, dtype] : llvm::zip(op.getResults(), dtypes))
    results.emplace_back(Tensor{result, {dtype.get<Type>()->dtype, dtype.get<Type>()->isPointer}});
  return isTuple ? Value::of(std::move(results)) : results.front();
}

} // namespace

ArrayRef<NamedBuiltin> getMathBuiltins() {
  static const auto builtins = std::to_array<NamedBuiltin>({
      {"_op", applyOp},
      {"_common_type", commonType},
      {"_libdevice", libdevice},
      {"_rounded_from",
       [](BuiltinCall &call) -> Value {
         Tensor narrow = call.tensor("narrow");
         narrow.unrounded = call.tensor("wide").ir;
         return narrow;
       }},
      {"where",
       [](BuiltinCall &call) -> Value {
         return call.rules().where(call["condition"], call["x"], call["y"]);
       }},
      {"inline_asm_elementwise", inlineAsm},
  });
  return builtins;
}

} // namespace tile::dsl
