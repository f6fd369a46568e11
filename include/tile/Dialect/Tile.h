// The `tile` dialect. docs/dialect.md is its reference.
#pragma once

#include "tile/Dialect/Layout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "tile/Dialect/TileDialect.h.inc"
#include "tile/Dialect/TileEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/TileTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "tile/Dialect/TileAttrs.h.inc"

namespace tile::ir {

/// Whether `type` is a tensor with power-of-two dimensions and at most 2^20 elements.
bool isTileType(Type type);
inline bool isTile(Value value) { return isa<RankedTensorType>(value.getType()); }
/// Empty for a scalar.
ArrayRef<int64_t> getShape(Type type);
/// The log2 of the number of elements; 0 for a scalar.
unsigned getIndexBits(Type type);
inline unsigned getIndexBits(Value value) { return getIndexBits(value.getType()); }

/// A scalar, tile or vector like `type`, with another element type.
Type withElement(Type type, Type element);
/// A tile, or `element` itself for an empty shape.
Type getTileType(ArrayRef<int64_t> shape, Type element);
Type getMaskType(Type type);
/// The tile in a shared tile. Any other type stays as it is.
Type getHeldType(Type type);
/// What a load through `pointers` gives.
Type getPointeeType(Type pointers);
/// The width of an element; 64 for pointers and `index`.
unsigned getElementBits(Type type);
inline unsigned getElementBytes(Type type) { return (getElementBits(type) + 7) / 8; }
inline unsigned getPointeeBytes(Value pointers) {
  return getElementBytes(getPointeeType(pointers.getType()));
}

std::optional<Layout> getLayout(Type type);
/// The bytes that pass through shared memory when a tile changes from one layout to the other.
int64_t getExchangedBytes(Type from, Type to);
/// A scalar stays as it is.
Type withLayout(Type type, const Layout &layout);

} // namespace tile::ir

#include "tile/Dialect/TileInterfaces.h.inc"
#define GET_OP_CLASSES
#include "tile/Dialect/TileOps.h.inc"

namespace tile::ir {

/// The steps of a `tile.arange` or `tile.iota`, and its first element.
struct LinearIndex {
  int64_t start = 0;
  SmallVector<int32_t> steps;
};
std::optional<LinearIndex> getLinearIndex(Operation *op);

/// Whether `op` is a `tile.permute` that swaps the rows and columns of matrices. It may be null.
bool isTranspose(Operation *op);

/// Whether a combiner is one commutative op for each input, which gives the same bits in either
/// order.
bool isCommutative(Region &combiner);

/// The scalar attribute that every element of a constant equals, or null.
TypedAttr getUniformConstant(Value value);
std::optional<int64_t> getConstantInteger(Value value);
/// Whether `value` is a constant with no bit set.
bool isZeroConstant(Value value);

inline bool isAcquire(Ordering order) {
  return order == Ordering::acquire || order == Ordering::acq_rel;
}
inline bool isRelease(Ordering order) {
  return order == Ordering::release || order == Ordering::acq_rel;
}

/// Whether loads and stores may be moved across `op`.
inline bool leavesMemoryAlone(Operation *op) { return isa<ReportOp>(op) || isMemoryEffectFree(op); }

template <typename... Ops> bool containsOp(Operation *root) {
  return root->walk([](Operation *op) { return WalkResult(failure(isa<Ops...>(op))); })
      .wasInterrupted();
}

} // namespace tile::ir
