#include "Common/Registers.h"

namespace tile::ir {

static int64_t getLength(Type type) {
  return isa<VectorType>(type) ? cast<VectorType>(type).getNumElements() : 1;
}

Value toStored(Builder &b, Value element) {
  return b.resize(b.toBits(element), 8 * getElementBytes(element.getType()), false);
}

Value fromStored(Builder &b, Value stored, Type element) {
  return b.bitcast(b.resize(stored, getElementBits(element), false), element);
}

/// LLVM keeps pairs of halves in one register if it sees them as such.
static Type getLaneType(Builder &b, Type element) {
  return element.isF16() || element.isBF16() ? element
                                             : b.getIntegerType(8 * getElementBytes(element));
}

Value pack(Builder &b, ArrayRef<Value> elements) {
  if (elements.size() == 1)
    return toStored(b, elements.front());
  const Type lane = getLaneType(b, elements.front().getType());
  const Value vector =
      joinScalars(b, llvm::map_to_vector(elements, [&](Value element) {
                    return element.getType() == lane ? element : toStored(b, element);
                  }));
  const auto bits = static_cast<unsigned>(getElementBits(lane) * elements.size());
  const unsigned word = std::max(std::min(bits, 32U), getElementBits(lane));
  return reinterpret(b, vector, VectorType::get(bits / word, b.getIntegerType(word)));
}

SmallVector<Value> unpack(Builder &b, Value packed, Type element) {
  if (!isa<VectorType>(packed.getType()))
    return {fromStored(b, packed, element)};
  const Type lane = getLaneType(b, element);
  const Type lanes = VectorType::get(
      getLength(packed.getType()) * getElementBits(packed.getType()) / getElementBits(lane), lane);
  return llvm::map_to_vector(splitVector(b, reinterpret(b, packed, lanes)), [&](Value value) {
    return lane == element ? value : fromStored(b, value, element);
  });
}

Value reinterpret(Builder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (!isa<VectorType>(value.getType()))
    value = joinScalars(b, value);
  const Value cast =
      b.make<vector::BitCastOp>(isa<VectorType>(type) ? type : VectorType::get(1, type), value);
  return isa<VectorType>(type) ? cast : splitVector(b, cast).front();
}

SmallVector<Value> splitVector(Builder &b, Value vector) {
  if (!isa<VectorType>(vector.getType()))
    return {vector};
  return vector::ToElementsOp::create(b, vector).getResults();
}

Value joinScalars(Builder &b, ArrayRef<Value> scalars) {
  return b.make<vector::FromElementsOp>(
      VectorType::get(static_cast<int64_t>(scalars.size()), scalars.front().getType()), scalars);
}

Value sliceVector(Builder &b, Value vector, int64_t first, int64_t count) {
  return b.make<vector::ShuffleOp>(vector, vector,
                                   llvm::to_vector(llvm::seq(first, first + count)));
}

Value joinVectors(Builder &b, ArrayRef<Value> parts) {
  if (parts.size() == 1)
    return parts.front();
  const Value low = joinVectors(b, parts.take_front(parts.size() / 2)),
              high = joinVectors(b, parts.drop_front(parts.size() / 2));
  return b.make<vector::ShuffleOp>(low, high,
                                   llvm::to_vector(llvm::seq(2 * getLength(low.getType()))));
}

Value callExternal(Builder &b, StringRef name, Type result, ValueRange operands) {
  Operation *table = SymbolTable::getNearestSymbolTable(b.getInsertionBlock()->getParentOp());
  auto function = dyn_cast_if_present<LLVM::LLVMFuncOp>(SymbolTable::lookupSymbolIn(table, name));
  if (!function) {
    OpBuilder atTop = OpBuilder::atBlockBegin(&table->getRegion(0).front());
    const auto type =
        LLVM::LLVMFunctionType::get(result ? result : LLVM::LLVMVoidType::get(b.getContext()),
                                    llvm::to_vector(operands.getTypes()));
    function = LLVM::LLVMFuncOp::create(atTop, b.getLoc(), name, type);
  }
  return LLVM::CallOp::create(b, function, operands).getResult();
}

SmallVector<Value> emitPtx(Builder &b, const Twine &text, const Twine &constraints,
                           TypeRange results, ValueRange operands, bool isPure) {
  Type type = results.empty() ? nullptr : results.front();
  if (results.size() > 1)
    type = LLVM::LLVMStructType::getLiteral(b.getContext(), llvm::to_vector(results));
  auto op = LLVM::InlineAsmOp::create(b, type, operands, text.str(), constraints.str(), !isPure,
                                      false, LLVM::TailCallKind::None, nullptr, nullptr);
  if (results.size() <= 1)
    return op.getResults();
  return llvm::map_to_vector(
      llvm::seq<int64_t>(static_cast<int64_t>(results.size())),
      [&](int64_t i) -> Value { return LLVM::ExtractValueOp::create(b, op.getRes(), i); });
}

} // namespace tile::ir
