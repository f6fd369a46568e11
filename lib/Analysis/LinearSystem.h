// Bounds on sums of integer unknowns, under linear conditions.
//
// To bound `1024 * pid + i` where `1024 * pid + i - n + 1 <= 0`, subtract the condition, which can
// only raise the sum, and `n - 1` is left. That finds the exact bound for the masks that kernels
// have, and costs far less than a simplex, which matters since a launch waits for it.
#pragma once

#include "tile/Support/Mlir.h"

#include "llvm/ADT/DynamicAPInt.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace tile::ir {

using Integer = llvm::DynamicAPInt;

/// Both ends are included.
struct Interval {
  Integer low, high;
};

struct LinearSum {
  LinearSum() = default;
  LinearSum(const Integer &value) : constant(value) {}
  LinearSum(int64_t value) : constant(value) {}

  LinearSum operator+(const LinearSum &other) const { return plus(other, Integer(1)); }
  LinearSum operator-(const LinearSum &other) const { return plus(other, Integer(-1)); }
  LinearSum operator*(const Integer &factor) const { return LinearSum().plus(*this, factor); }
  LinearSum plus(const LinearSum &other, const Integer &factor) const;
  bool isConstant() const;

  Integer constant;
  /// One for each unknown. Those left out are 0.
  SmallVector<Integer, 6> factors;
};

class LinearSystem {
public:
  LinearSum addUnknown(const Interval &values);
  void assumeAtMost(const LinearSum &a, const LinearSum &b);

  /// It may be wider than the truth, but never narrower.
  Interval getInterval(const LinearSum &sum) const;
  bool isWithin(const LinearSum &sum, const Interval &limits) const;
  /// If true, the conditions cannot all hold.
  bool isImpossible() const { return hasContradiction; }

private:
  Integer getHighestAlone(const LinearSum &sum) const;
  /// It stops looking for a lower bound at `enough`.
  Integer getHighest(LinearSum sum, const std::optional<Integer> &enough = {}) const;

  SmallVector<Interval> unknowns;
  /// Each is at most 0.
  std::vector<LinearSum> conditions;
  bool hasContradiction = false;
};

} // namespace tile::ir
