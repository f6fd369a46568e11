#include "tile/Analysis/Dependence.h"

#include "tile/Analysis/Carried.h"
#include "tile/Dialect/KernelAttributes.h"

#include "llvm/ADT/SetVector.h"

namespace tile::ir {
namespace {

bool isPointer(Value value) { return isa<PointerType>(getElementTypeOrSelf(value)); }

/// No two elements are equal if each step exceeds the sum of the smaller ones.
bool isInjective(const IndexFacts &facts) {
  SmallVector<int64_t> steps;
  for (const IndexFacts::Bit &bit : facts.bits)
    steps.push_back(bit.isGuarded ? 0 : std::abs(bit.step.value_or(0)));
  llvm::sort(steps);
  int64_t reach = 0;
  return llvm::all_of(steps,
                      [&](int64_t step) { return step > std::exchange(reach, reach + step); });
}

} // namespace

SmallVector<Value> getTerms(Value pointer) {
  constexpr size_t maxTerms = 32;
  SmallVector<Value> terms, pending = {pointer};
  while (!pending.empty()) {
    const Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (isa_and_present<AddPtrOp, arith::AddIOp, SplatOp>(op) &&
        pending.size() + terms.size() < maxTerms)
      llvm::append_range(pending, op->getOperands());
    else
      terms.push_back(value);
  }
  return terms;
}

SmallVector<Value, 2> findBuffers(Value pointer) {
  SmallVector<Value, 2> buffers;
  llvm::SmallSetVector<Value, 16> seen;
  seen.insert(pointer);
  for (size_t next = 0; next < seen.size(); ++next) {
    Value value = seen[next];
    Operation *op = value.getDefiningOp();
    if (std::optional<Carried> variable = Carried::of(value)) {
      for (OpOperand *source : variable->sources())
        seen.insert(source->get());
    } else if (isa_and_present<ScratchOp>(op) ||
               (!op && isa<func::FuncOp>(value.getParentBlock()->getParentOp()))) {
      buffers.push_back(value);
    } else if (op && llvm::any_of(op->getOperands(), isPointer) && !isa<InlineAsmOp>(op)) {
      seen.insert_range(llvm::make_filter_range(op->getOperands(), isPointer));
    } else {
      buffers.push_back(nullptr);
    }
  }
  return buffers;
}

DependenceAnalysis::DependenceAnalysis(func::FuncOp kernel, const IndexAnalysis &indices)
    : indices(indices), argumentsAreDisjoint(kernel->hasAttr(attr::disjoint)) {}

Dependence DependenceAnalysis::classify(AccessOpInterface first, AccessOpInterface second,
                                        Operation *loop) const {
  if ((!first.writes() && !second.writes()) || !mayOverlap(first.getPointer(), second.getPointer()))
    return Dependence::None;
  // A rotation keeps a row's addresses distinct, though no step says so.
  if (first.getPointer() == second.getPointer() && first->hasAttr(attr::rotated) && !loop)
    return Dependence::SameElement;
  return isSameElement(first.getPointer(), second.getPointer(), loop) ? Dependence::SameElement
                                                                      : Dependence::Unknown;
}

bool DependenceAnalysis::mayOverlap(Value first, Value second) const {
  const SmallVector<Value, 2> others = findBuffers(second);
  return llvm::any_of(findBuffers(first), [&](Value a) {
    return llvm::any_of(others, [&](Value b) {
      return a == b || (!isScratch(a) && !isScratch(b) && !(a && b && argumentsAreDisjoint));
    });
  });
}

bool DependenceAnalysis::isSameElement(Value first, Value second, Operation *loop) const {
  auto isInvariant = [&](Value value) {
    return !loop || !loop->isAncestor(value.getParentBlock()->getParentOp());
  };
  const IndexFacts a = indices.get(first), b = indices.get(second);
  const int64_t bytes = getPointeeBytes(first);
  if (first == second && isInvariant(first))
    return isInjective(a);

  // Two dense tiles with the same steps, whose starts are a whole number of tiles apart, are the
  // same tile or do not overlap. That is the case of a loop that walks over a row.
  const size_t bits = a.bits.size();
  if (b.bits.size() != bits || getPointeeBytes(second) != bytes || a.guardedBits() ||
      b.guardedBits() || a.risingBits(bytes).size() != bits ||
      a.risingBits(bytes) != b.risingBits(bytes))
    return false;
  auto getRemainder = [&](Value pointer) {
    SmallVector<Value> terms = getTerms(pointer);
    llvm::erase_if(terms,
                   [&](Value term) { return !isPointer(term) && indices.get(term).zeros >= bits; });
    return terms;
  };
  const SmallVector<Value> remainder = getRemainder(first);
  return std::ranges::is_permutation(remainder, getRemainder(second)) &&
         llvm::all_of(remainder, isInvariant);
}

} // namespace tile::ir
