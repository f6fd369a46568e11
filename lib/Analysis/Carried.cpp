#include "tile/Analysis/Carried.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"

namespace tile::ir {
namespace {

/// A `for` has three bounds before its initial values.
constexpr unsigned forBounds = 3;

/// The places that hold one kind of variable. In each, the variables come last.
struct Places {
  SmallVector<std::pair<Operation *, unsigned>, 2> sources;
  Block *block = nullptr;
  unsigned firstArgument = 0;
};

Places getPlaces(Operation *op, bool isEntry) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return {{{op, forBounds}, {loop.getBody()->getTerminator(), 0}}, loop.getBody(), 1};
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return {{{branch.thenYield(), 0}, {branch.elseYield(), 0}}};
  auto loop = cast<scf::WhileOp>(op);
  if (isEntry)
    return {{{op, 0}, {loop.getYieldOp(), 0}}, loop.getBeforeBody()};
  return {{{loop.getConditionOp(), 1}}, loop.getAfterBody()};
}

/// An op's results are fixed, so this moves everything else to a new op. The old one is left empty.
Operation *withResults(Operation *op, TypeRange types) {
  Operation *fresh = Operation::create(op->getLoc(), op->getName(), types, op->getOperands(),
                                       op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                       BlockRange(), op->getNumRegions());
  OpBuilder(op).insert(fresh);
  for (auto [from, to] : llvm::zip(op->getRegions(), fresh->getRegions()))
    to.takeBody(from);
  return fresh;
}

class Liveness {
public:
  Liveness(Operation *kernel, const DenseSet<Operation *> &replaced) {
    ops.insert(kernel);
    keep(kernel->getRegion(0).front().getTerminator());
    kernel->walk([&](Operation *op) {
      // A `while` may be waiting for another program.
      const bool isControl =
          isa<scf::ForOp, scf::IfOp>(op) || op->hasTrait<OpTrait::IsTerminator>();
      if (isa<scf::WhileOp>(op) ||
          (!isControl && !replaced.contains(op) && !wouldOpBeTriviallyDead(op)))
        keep(op);
    });
    while (!pending.empty()) {
      Value value = pending.pop_back_val();
      keep(isa<BlockArgument>(value) ? value.getParentBlock()->getParentOp()
                                     : value.getDefiningOp());
      if (std::optional<Carried> variable = Carried::of(value)) {
        for (OpOperand *source : variable->sources())
          keep(source->get());
        values.insert_range(variable->targets());
      }
    }
  }

  DenseSet<Operation *> ops;
  DenseSet<Value> values;

private:
  void keep(Value value) {
    if (values.insert(value).second)
      pending.push_back(value);
  }

  void keep(Operation *op) {
    if (!ops.insert(op).second)
      return;
    keep(op->getParentOp());
    for (OpOperand &operand : op->getOpOperands())
      if (!Carried::of(operand))
        keep(operand.get());
    for (Region &region : op->getRegions())
      if (!region.empty())
        keep(region.front().getTerminator());
  }

  SmallVector<Value> pending;
};

void eraseDeadVariables(Operation *op, const DenseSet<Value> &live) {
  SmallVector<Value> keptResults;
  const SmallVector<Carried> variables = getCarried(op);
  for (const Carried &variable : llvm::reverse(variables)) {
    if (live.contains(variable.targets().front())) {
      if (!variable.isEntry)
        keptResults.insert(keptResults.begin(), op->getResult(variable.index));
      continue;
    }
    for (Value target : variable.targets())
      target.dropAllUses();
    const Places places = getPlaces(op, variable.isEntry);
    for (auto [owner, first] : places.sources)
      owner->eraseOperand(first + variable.index);
    if (places.block)
      places.block->eraseArgument(places.firstArgument + variable.index);
  }
  if (keptResults.size() == op->getNumResults())
    return;
  Operation *fresh = withResults(op, ValueRange(keptResults).getTypes());
  for (auto [from, to] : llvm::zip(keptResults, fresh->getResults()))
    from.replaceAllUsesWith(to);
  op->erase();
}

} // namespace

std::optional<Carried> Carried::of(Value target) {
  if (auto result = dyn_cast<OpResult>(target)) {
    if (isControlFlow(result.getOwner()))
      return Carried{result.getOwner(), result.getResultNumber()};
    return std::nullopt;
  }
  const auto argument = cast<BlockArgument>(target);
  Operation *op = argument.getOwner()->getParentOp();
  if (isa<scf::ForOp>(op) && argument.getArgNumber() > 0)
    return Carried{op, argument.getArgNumber() - 1};
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return Carried{op, argument.getArgNumber(), argument.getOwner() == loop.getBeforeBody()};
  return std::nullopt;
}

std::optional<Carried> Carried::of(OpOperand &source) {
  Operation *owner = source.getOwner();
  const unsigned number = source.getOperandNumber();
  if (isa<scf::ForOp>(owner) && number >= forBounds)
    return Carried{owner, number - forBounds};
  if (isa<scf::WhileOp>(owner))
    return Carried{owner, number, true};
  if (isa<scf::YieldOp>(owner))
    return Carried{owner->getParentOp(), number, isa<scf::WhileOp>(owner->getParentOp())};
  if (isa<scf::ConditionOp>(owner) && number > 0)
    return Carried{owner->getParentOp(), number - 1};
  return std::nullopt;
}

SmallVector<OpOperand *, 2> Carried::sources() const {
  return llvm::map_to_vector<2>(getPlaces(op, isEntry).sources, [&](auto place) {
    return &place.first->getOpOperand(place.second + index);
  });
}

SmallVector<Value, 2> Carried::targets() const {
  SmallVector<Value, 2> values;
  if (const Places places = getPlaces(op, isEntry); places.block)
    values.push_back(places.block->getArgument(places.firstArgument + index));
  if (!isEntry)
    values.push_back(op->getResult(index));
  return values;
}

bool isControlFlow(Operation *op) { return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op); }

SmallVector<Carried> getCarried(Operation *op) {
  SmallVector<Carried> variables;
  if (isa<scf::WhileOp>(op))
    for (unsigned i : llvm::seq(op->getNumOperands()))
      variables.push_back({op, i, true});
  if (isControlFlow(op))
    for (unsigned i : llvm::seq(op->getNumResults()))
      variables.push_back({op, i});
  return variables;
}

Operation *addCompanions(Operation *op, function_ref<SmallVector<Type>(Carried)> getTypes,
                         Companions &companions) {
  SmallVector<Type> resultTypes(op->getResultTypes());
  SmallVector<std::pair<Carried, unsigned>> added;
  for (const Carried &variable : getCarried(op)) {
    const Places places = getPlaces(op, variable.isEntry);
    for (Type type : getTypes(variable)) {
      added.emplace_back(variable, variable.isEntry ? op->getNumOperands() : resultTypes.size());
      for (auto [owner, first] : places.sources)
        owner->insertOperands(owner->getNumOperands(), owner->getOperand(first + variable.index));
      if (places.block)
        places.block->addArgument(type, op->getLoc());
      if (!variable.isEntry)
        resultTypes.push_back(type);
    }
  }
  if (added.empty())
    return op;

  Operation *fresh = withResults(op, resultTypes);
  op->replaceAllUsesWith(fresh->getResults().take_front(op->getNumResults()));
  op->erase();
  for (auto [variable, index] : added)
    for (auto [target, companion] :
         llvm::zip(Carried{fresh, variable.index, variable.isEntry}.targets(),
                   Carried{fresh, index, variable.isEntry}.targets()))
      companions[target].push_back(companion);
  return fresh;
}

DenseSet<Operation *> findLiveOps(Operation *kernel, const DenseSet<Operation *> &replaced) {
  return Liveness(kernel, replaced).ops;
}

void eraseDeadCode(Operation *kernel, const DenseSet<Operation *> &replaced) {
  const Liveness live(kernel, replaced);
  SmallVector<Operation *> dead, withVariables;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!live.ops.contains(op)) {
      dead.push_back(op);
      return WalkResult::skip();
    }
    if (isControlFlow(op))
      withVariables.push_back(op);
    return WalkResult::advance();
  });
  for (Operation *op : llvm::reverse(dead)) {
    op->dropAllUses();
    op->erase();
  }
  for (Operation *op : withVariables)
    eraseDeadVariables(op, live.values);
}

} // namespace tile::ir
