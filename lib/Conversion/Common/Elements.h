// The scalar that stands for one element of a tile. Both the GPU and the CPU lowering build on it.
//
// New code goes beside the tile ops, which stay until the end. Index arithmetic is computed only
// for the elements that someone asks for: a 16-byte access needs one address, not sixteen.
#pragma once

#include "Common/Dialects.h"
#include "tile/Analysis/IndexAnalysis.h"
#include "tile/Analysis/Recomputable.h"

namespace tile::ir {

/// A pointer becomes `i64`.
Type getLoweredElement(Type type);
/// An elementwise op in upstream's terms, on lowered operands that are scalars or vectors like
/// `like`.
SmallVector<Value> lowerElementwise(Builder &b, Operation *op, ValueRange operands, Type like);
/// Lowers the elementwise tile ops that work on scalars, and makes every pointer an `i64`.
void lowerScalarOps(Operation *function);

/// Turns each `tile.mask_test` into scalar arithmetic.
void lowerMaskTests(func::FuncOp kernel);
/// The first element of an index tile in the part numbered `part`, whose bits are the index bits
/// `map`.
Value getFirstElement(Builder &b, const LinearIndex &index, Value part, ArrayRef<int8_t> map);

class Elements {
public:
  explicit Elements(func::FuncOp kernel) : indices(kernel), recomputable(kernel) {}
  virtual ~Elements() = default;

  /// `index` has only the bits that are known at compile time. A scalar is its own one element.
  Value get(Value tile, uint32_t index);
  SmallVector<Value> get(ValueRange tiles, uint32_t index);
  void set(Value tile, uint32_t index, Value element);
  /// Whether `get` computes the op's result, so that nothing needs to be done for the op itself.
  bool isOnDemand(Operation *op) const {
    return recomputable.contains(op) || isa<ShapeOpInterface>(op);
  }

  /// Whether the guarded steps of `tile` hold in the run that starts at `first` and spans the bits
  /// `run`.
  Value isLinear(Builder &b, Value tile, uint32_t first, uint32_t run);
  /// If true, so is all of the mask's run. A null mask is true.
  Value isAllTrue(Builder &b, Value mask, uint32_t first, uint32_t run) {
    return test(b, mask, first, run, true);
  }
  /// If false, so is all of the mask's run.
  Value mayBeTrue(Builder &b, Value mask, uint32_t first, uint32_t run) {
    return test(b, mask, first, run, false);
  }

  /// If all that varies in a mask's run is one `x < bound` with `x` rising by one along the bits of
  /// `order`: that comparison, and the run's first index in it. Otherwise null.
  std::pair<arith::CmpIOp, uint32_t> findRange(Value mask, uint32_t first,
                                               ArrayRef<int8_t> order) const;

  /// Runs `body`, which fills a rarely taken branch through `b`. What it asks for is computed
  /// there.
  SmallVector<Value> inColdBranch(Builder &b, Builder::Body body);
  /// The same, but it uses no element from outside. `body` may ask only for recomputable tiles.
  SmallVector<Value> afresh(Builder &b, Builder::Body body);

  /// Lowers the ops that depend on the program's place in the grid: `tile.program_id`,
  /// `tile.num_programs`, and `tile.assert` and `tile.report`, which write that place to `status`.
  void lowerGridOps(func::FuncOp kernel, ValueRange ids, ValueRange programs, Value status);

  /// Gives the scalars that were `set` to their users, and erases the tile ops.
  void finish(Operation *kernel);

  const IndexAnalysis indices;
  const Recomputable recomputable;
  /// The tile ops whose effects the new code has taken over.
  DenseSet<Operation *> replaced;

protected:
  /// Makes an element that is not in the table. Subclasses add the cases that only they know.
  virtual Value make(Builder &b, Value tile, uint32_t index);
  /// Whether all elements of the run are true, or with `all` false whether any is.
  virtual Value combineRun(Builder &b, Value mask, uint32_t first, uint32_t run, bool all);

private:
  void lowerReport(ReportOp op, ValueRange ids, Value status);
  Value lookUp(Value tile, uint32_t index) const;
  Value test(Builder &b, Value mask, uint32_t first, uint32_t run, bool all);
  Value testComparison(Builder &b, arith::CmpIOp op, uint32_t first, uint32_t run, bool all);
  Value staysInPeriod(Builder &b, Operation *division, uint32_t first, uint32_t run, bool isSigned);
  Value isMonotonic(Builder &b, Value tile, uint32_t first, uint32_t run, bool isSigned);

  using Table = DenseMap<std::pair<Value, uint32_t>, Value>;
  Table hot, cold;
  Builder *coldBuilder = nullptr;
  SmallVector<std::pair<Value, Value>> scalarResults;
};

/// Tests a run by its ends alone, and gives up where they do not tell. Its runs are whole tiles,
/// which are too long to go through.
class EndTests : public Elements {
public:
  using Elements::Elements;

private:
  Value combineRun(Builder &b, Value, uint32_t, uint32_t, bool all) final {
    return b.boolean(!all);
  }
};

/// The submasks of `bits`, in rising order.
SmallVector<uint32_t> getSubsets(uint32_t bits);

} // namespace tile::ir
