// One view of the values that `scf.for`, `scf.if` and `scf.while` pass into and out of their
// regions.
#pragma once

#include "tile/Dialect/Tile.h"

namespace tile::ir {

/// A variable of a control-flow op: each of its sources may flow to each of its targets.
struct Carried {
  Operation *op;
  unsigned index;
  /// An argument of the first region of an `scf.while`. All others end in a result.
  bool isEntry = false;

  static std::optional<Carried> of(Value target);
  static std::optional<Carried> of(OpOperand &source);

  /// For a loop, the initial value comes first.
  SmallVector<OpOperand *, 2> sources() const;
  /// The block argument, if there is one, comes first.
  SmallVector<Value, 2> targets() const;
  Type type() const { return targets().front().getType(); }
};

bool isControlFlow(Operation *op);
/// Empty for an op that is no control flow.
SmallVector<Carried> getCarried(Operation *op);

/// For each target of a variable, the same target of each variable that was added beside it.
using Companions = DenseMap<Value, SmallVector<Value>>;

/// Replaces `op` with one that has, beside each variable, new ones of the types that `getTypes`
/// returns. The caller must set their sources.
Operation *addCompanions(Operation *op, function_ref<SmallVector<Type>(Carried)> getTypes,
                         Companions &companions);

/// The ops that a write, an assertion or a loop exit depends on. The effects of the `replaced` ops
/// do not count.
DenseSet<Operation *> findLiveOps(Operation *kernel, const DenseSet<Operation *> &replaced);
/// Erases all other ops, and the variables that only they use.
void eraseDeadCode(Operation *kernel, const DenseSet<Operation *> &replaced = {});

} // namespace tile::ir
