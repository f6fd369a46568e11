#include "LinearSystem.h"

#include "llvm/ADT/STLExtras.h"

namespace tile::ir {

LinearSum LinearSum::plus(const LinearSum &other, const Integer &factor) const {
  LinearSum sum = *this;
  sum.constant += other.constant * factor;
  sum.factors.resize(std::max(factors.size(), other.factors.size()));
  for (auto [to, from] : llvm::zip(sum.factors, other.factors))
    to += from * factor;
  return sum;
}

bool LinearSum::isConstant() const {
  return llvm::all_of(factors, [](const Integer &factor) { return factor == 0; });
}

LinearSum LinearSystem::addUnknown(const Interval &values) {
  hasContradiction |= values.low > values.high;
  if (values.low >= values.high)
    return values.low;
  unknowns.push_back(values);
  LinearSum sum;
  sum.factors.resize(unknowns.size());
  sum.factors.back() = 1;
  return sum;
}

void LinearSystem::assumeAtMost(const LinearSum &a, const LinearSum &b) {
  hasContradiction |= getHighestAlone(b - a) < 0;
  if (LinearSum excess = a - b; getHighestAlone(excess) > 0)
    conditions.push_back(std::move(excess));
}

Integer LinearSystem::getHighestAlone(const LinearSum &sum) const {
  Integer highest = sum.constant;
  for (auto [factor, unknown] : llvm::zip(sum.factors, unknowns))
    highest += factor * (factor > 0 ? unknown.high : unknown.low);
  return highest;
}

Integer LinearSystem::getHighest(LinearSum sum, const std::optional<Integer> &enough) const {
  constexpr unsigned maxRounds = 8;
  Integer highest = getHighestAlone(sum);
  for (unsigned round = 0; round < maxRounds && !(enough && highest <= *enough); ++round) {
    std::optional<LinearSum> best;
    for (const LinearSum &condition : conditions)
      for (auto [own, other] : llvm::zip(sum.factors, condition.factors)) {
        if (other == 0 || own / other <= 0)
          continue;
        LinearSum rest = sum.plus(condition, -(own / other));
        if (const Integer bound = getHighestAlone(rest); bound < highest) {
          highest = bound;
          best = std::move(rest);
        }
      }
    if (!best)
      break;
    sum = std::move(*best);
  }
  return highest;
}

Interval LinearSystem::getInterval(const LinearSum &sum) const {
  return {-getHighest(LinearSum() - sum), getHighest(sum)};
}

bool LinearSystem::isWithin(const LinearSum &sum, const Interval &limits) const {
  return getHighest(sum, limits.high) <= limits.high &&
         getHighest(LinearSum() - sum, -limits.low) <= -limits.low;
}

} // namespace tile::ir
