// Triton's rules for run-time values: promotion, casts, broadcasting and the operators.
#pragma once

#include "Evaluator/Value.h"
#include "tile/Dialect/Builder.h"

namespace tile::dsl {

/// The type in which an operator computes. A Python number is *weak*: it takes the other side's
/// type unless it is of a higher kind (bool, integer, float).
DType promote(DType a, DType b, bool isWeakA = false, bool isWeakB = false, bool divides = false);

/// Checks the limits on a tile's shape.
void checkShape(ArrayRef<int64_t> shape);

class Semantics {
public:
  explicit Semantics(ir::Builder &builder) : b(builder) {}

  mlir::Type toIr(const Type &element, ArrayRef<int64_t> shape = {}) const;
  /// The type that a number has on its own, or that of a tensor's elements.
  static Type typeOf(const Value &value);

  Tensor toTensor(const Value &value);
  /// As `cast(toTensor(value), to)`, but a number is converted with all its digits.
  Tensor convert(const Value &value, const Type &to);
  Tensor cast(const Tensor &value, const Type &to);
  Tensor bitcast(const Tensor &value, const Type &to);
  Tensor toBool(const Value &value) { return convert(value, {DType::Bool}); }

  Tensor reshape(const Tensor &value, ArrayRef<int64_t> shape);
  Tensor broadcastTo(const Tensor &value, ArrayRef<int64_t> shape);
  /// Gives all the same shape, by NumPy's rules.
  void broadcast(llvm::MutableArrayRef<Tensor> values);
  /// `value[:, None]` and the like.
  Tensor subscript(const Tensor &value, const Value &index);

  /// Converts the operands to `type`, broadcasts them and calls `emit`. If they are fp32 scalars
  /// and one comes from a float argument, it also computes the result in fp64, for where that is
  /// met.
  Tensor compute(ArrayRef<Value> operands, DType type,
                 llvm::function_ref<mlir::Value(mlir::ValueRange)> emit);
  /// The type in which two operands meet; numbers are weak.
  static DType commonType(const Value &left, const Value &right, bool divides = false);

  Tensor unary(Operator op, const Tensor &operand);
  Tensor binary(Operator op, const Value &left, const Value &right);
  Tensor where(const Value &condition, const Value &ifTrue, const Value &ifFalse);

  ir::Builder &b;

private:
  Tensor castPointer(const Tensor &value, const Type &to);
  Tensor offsetPointer(Operator op, const Value &left, const Value &right);
  Tensor compare(Operator op, const Value &left, const Value &right);
  Tensor raise(const Value &base, const Value &exponent);
  mlir::Value emitInteger(Operator op, bool isSigned, mlir::Value x, mlir::Value y);
  mlir::Value emitFloat(Operator op, mlir::Value x, mlir::Value y);
};

} // namespace tile::dsl
