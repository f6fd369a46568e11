#include "tile/Analysis/Bounds.h"

#include "LinearSystem.h"
#include "tile/Analysis/Carried.h"
#include "tile/Analysis/Dependence.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

namespace tile::ir {
namespace {

using Predicate = arith::CmpIPredicate;
/// Nothing where no more is known than the type.
using Known = std::optional<LinearSum>;

Interval getValuesOf(Type type) {
  const unsigned bits = getElementBits(type);
  return {Integer(llvm::minIntN(bits)), Integer(llvm::maxIntN(bits))};
}

/// Follows one element of one access back to the arguments. An integer is its signed value, so true
/// is -1, and a pointer is its bytes from the start of its buffer. A result that may wrap is
/// unknown, so all that is known holds whether or not offsets are widened later.
class Element {
public:
  Element(ArrayRef<const Argument *> arguments, const Grid &grid)
      : arguments(arguments), grid(grid) {}

  /// `map` sends the index bits of the access to those of `value`.
  LinearSum get(Value value, ArrayRef<int8_t> map = {}) {
    const std::pair key(value.getAsOpaquePointer(), isTile(value) ? BitMap(map) : BitMap());
    if (const auto found = known.find(key); found != known.end())
      return found->second;
    const Interval all = getValuesOf(value.getType());
    const Known sum = takeStep() ? compute(value, key.second) : std::nullopt;
    return known[key] = sum && system.isWithin(*sum, all) ? *sum : system.addUnknown(all);
  }

  void assume(Value condition, bool truth, ArrayRef<int8_t> map = {}) {
    Operation *op = condition.getDefiningOp();
    if (!takeStep())
      return;
    if (auto shapeOp = dyn_cast_if_present<ShapeOpInterface>(op))
      return assume(op->getOperand(0), truth, composeBits(map, shapeOp.getSourceBits()));
    if (isa_and_present<SplatOp>(op) ||
        (truth ? isa_and_present<arith::AndIOp>(op) : isa_and_present<arith::OrIOp>(op))) {
      for (Value part : op->getOperands())
        assume(part, truth, map);
    } else if (isa_and_present<arith::XOrIOp>(op) && getConstantInteger(op->getOperand(1)) == -1) {
      assume(op->getOperand(0), !truth, map);
    } else if (auto test = dyn_cast_if_present<arith::CmpIOp>(op)) {
      for (const LinearSum &excess : getExcesses(test, truth, map))
        system.assumeAtMost(excess, 0);
    } else if (const LinearSum flag = get(condition, map); flag.isConstant()) {
      system.assumeAtMost(truth ? flag + 1 : LinearSum() - flag, 0);
    }
  }

  /// Assumes all that must hold for `op` to run.
  void enter(Operation *op) {
    Operation *parent = op->getParentOp();
    if (isa<func::FuncOp>(parent))
      return;
    enter(parent);
    if (auto branch = dyn_cast<scf::IfOp>(parent))
      assume(branch.getCondition(), op->getBlock() == branch.thenBlock());
    if (auto loop = dyn_cast<scf::ForOp>(parent))
      get(loop.getInductionVar());
  }

  LinearSystem system;

private:
  /// It bounds the time and the recursion for one access.
  bool takeStep() {
    constexpr unsigned maxSteps = 400;
    return ++steps <= maxSteps;
  }

  bool isNonNegative(const LinearSum &sum) const { return system.getInterval(sum).low >= 0; }

  /// Sums that are at most 0 if the comparison comes out as `truth`.
  SmallVector<LinearSum, 2> getExcesses(arith::CmpIOp op, bool truth, ArrayRef<int8_t> map) {
    using enum Predicate;
    const Predicate predicate =
        truth ? op.getPredicate() : arith::invertPredicate(op.getPredicate());
    const LinearSum a = get(op.getLhs(), map), b = get(op.getRhs(), map);
    if (predicate >= ult && !(isNonNegative(a) && isNonNegative(b)))
      return {};
    if (predicate == eq)
      return {a - b, b - a};
    if (predicate == slt || predicate == ult || (predicate == ne && isNonNegative(b - a)))
      return {a - b + 1};
    if (predicate == sgt || predicate == ugt || (predicate == ne && isNonNegative(a - b)))
      return {b - a + 1};
    if (predicate == ne)
      return {};
    return {predicate == sle || predicate == ule ? a - b : b - a};
  }

  Known compare(arith::CmpIOp op, ArrayRef<int8_t> map) {
    for (bool truth : {false, true})
      for (const LinearSum &excess : getExcesses(op, truth, map))
        if (isNonNegative(excess - 1))
          return truth ? 0 : -1;
    return std::nullopt;
  }

  LinearSum choose(Value condition, Value ifTrue, Value ifFalse, ArrayRef<int8_t> map) {
    if (const LinearSum choice = get(condition, map); choice.isConstant())
      return get(choice.constant != 0 ? ifTrue : ifFalse, map);
    const Interval a = system.getInterval(get(ifTrue, map)),
                   b = system.getInterval(get(ifFalse, map));
    return system.addUnknown({std::min(a.low, b.low), std::max(a.high, b.high)});
  }

  LinearSum multiply(const LinearSum &a, const LinearSum &b) {
    if (a.isConstant() || b.isConstant())
      return a.isConstant() ? b * a.constant : a * b.constant;
    const Interval x = system.getInterval(a), y = system.getInterval(b);
    const auto [low, high] =
        std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
    return system.addUnknown({low, high});
  }

  Known divide(const LinearSum &a, const LinearSum &b, bool isRemainder) {
    const Interval x = system.getInterval(a), y = system.getInterval(b);
    if (x.low < 0 || y.low <= 0 || y.high <= 0)
      return std::nullopt;
    const Interval quotients{x.low / y.high, x.high / y.low};
    if (isRemainder && quotients.low == quotients.high)
      return a - b * quotients.low;
    LinearSum result = system.addUnknown(
        isRemainder ? Interval{Integer(0), std::min(x.high, y.high - 1)} : quotients);
    if (isRemainder) {
      system.assumeAtMost(result, b - 1);
    } else if (b.isConstant()) {
      system.assumeAtMost(result * b.constant, a);
      system.assumeAtMost(a, result * b.constant + b - 1);
    }
    return result;
  }

  LinearSum minimum(const LinearSum &a, const LinearSum &b) {
    if (isNonNegative(b - a) || isNonNegative(a - b))
      return isNonNegative(b - a) ? a : b;
    const Interval x = system.getInterval(a), y = system.getInterval(b);
    const LinearSum least = system.addUnknown({std::min(x.low, y.low), std::min(x.high, y.high)});
    system.assumeAtMost(least, a);
    system.assumeAtMost(least, b);
    return least;
  }

  Known computeBinary(Operation *op, const LinearSum &a, const LinearSum &b) {
    const Interval counts{Integer(0), Integer(getElementBits(op->getOperand(0).getType())) - 2};
    const Known power = b.isConstant() && system.isWithin(b, counts)
                            ? Known(int64_t{1} << int64_t{b.constant})
                            : std::nullopt;
    return llvm::TypeSwitch<Operation *, Known>(op)
        .Case([&](arith::AddIOp) { return a + b; })
        .Case([&](arith::SubIOp) { return a - b; })
        .Case([&](AddPtrOp add) { return a + b * Integer(getPointeeBytes(add)); })
        .Case([&](arith::MulIOp) { return multiply(a, b); })
        .Case<arith::DivSIOp, arith::DivUIOp>([&](auto) { return divide(a, b, false); })
        .Case<arith::RemSIOp, arith::RemUIOp>([&](auto) { return divide(a, b, true); })
        .Case([&](arith::ShLIOp) { return power ? Known(multiply(a, *power)) : power; })
        .Case<arith::ShRSIOp, arith::ShRUIOp>(
            [&](auto) { return power ? divide(a, *power, false) : power; })
        .Case([&](arith::MinSIOp) { return minimum(a, b); })
        .Case(
            [&](arith::MaxSIOp) { return LinearSum() - minimum(LinearSum() - a, LinearSum() - b); })
        .Case([&](arith::AndIOp) {
          return isNonNegative(b)
                     ? Known(system.addUnknown({Integer(0), system.getInterval(b).high}))
                     : std::nullopt;
        })
        .Default(std::nullopt);
  }

  Known computeCounter(scf::ForOp loop) {
    const LinearSum first = get(loop.getLowerBound()), end = get(loop.getUpperBound()),
                    step = get(loop.getStep());
    if (loop.getUnsignedCmp() || !step.isConstant() || step.constant <= 0 ||
        !system.isWithin(end + step, getValuesOf(loop.getStep().getType())))
      return std::nullopt;
    const LinearSum trip = trips[loop] = system.addUnknown(
        {Integer(0), floorDiv(system.getInterval(end - first).high - 1, step.constant)});
    LinearSum counter = first + trip * step.constant;
    system.assumeAtMost(counter, end - 1);
    return counter;
  }

  /// A variable to which each trip adds the same.
  Known computeVariable(BlockArgument value, const Carried &variable, ArrayRef<int8_t> map) {
    Operation *update = variable.sources().back()->get().getDefiningOp();
    if (!trips.contains(variable.op) || !isa_and_present<arith::AddIOp, AddPtrOp>(update) ||
        update->getOperand(0) != value || !isInvariant(update->getOperand(1), variable.op))
      return std::nullopt;
    const LinearSum step = get(update->getOperand(1), map);
    if (!step.isConstant())
      return std::nullopt;
    const int64_t unit = isa<AddPtrOp>(update) ? getPointeeBytes(value) : 1;
    return get(variable.sources().front()->get(), map) +
           trips[variable.op] * (step.constant * unit);
  }

  /// A value that is constant in the trips that reach the access may differ in the others.
  bool isInvariant(Value value, Operation *loop) {
    Operation *op = value.getDefiningOp();
    return !loop->isAncestor(value.getParentBlock()->getParentOp()) ||
           (op && op->getNumRegions() == 0 && isMemoryEffectFree(op) && takeStep() &&
            llvm::all_of(op->getOperands(), [&](Value in) { return isInvariant(in, loop); }));
  }

  Known computeArgument(BlockArgument value, ArrayRef<int8_t> map) {
    if (const std::optional<Carried> variable = Carried::of(value))
      return computeVariable(value, *variable, map);
    if (auto loop = scf::getForInductionVarOwner(value))
      return computeCounter(loop);
    const Argument &given = *arguments[value.getArgNumber()];
    return given.isMemory() ? 0 : llvm::SignExtend64(given.bits, getElementBits(value.getType()));
  }

  Known compute(Value value, ArrayRef<int8_t> map) {
    Operation *op = value.getDefiningOp();
    if (!op)
      return computeArgument(cast<BlockArgument>(value), map);
    if (const std::optional<int64_t> constant = getConstantInteger(value))
      return *constant;
    auto operand = [&](unsigned i) { return get(op->getOperand(i), map); };
    return llvm::TypeSwitch<Operation *, Known>(op)
        .Case([&](ProgramIdOp id) {
          return system.addUnknown({Integer(0), Integer(grid[id.getAxis()] - 1)});
        })
        .Case([&](NumProgramsOp count) { return grid[count.getAxis()]; })
        .Case([&](ArangeOp range) {
          return system.addUnknown({Integer(range.getStart()), Integer(range.getEnd() - 1)});
        })
        .Case([&](ShapeOpInterface shapeOp) {
          return get(op->getOperand(0), composeBits(map, shapeOp.getSourceBits()));
        })
        .Case<SplatOp, HintOp, arith::ExtSIOp, arith::TruncIOp>([&](auto) { return operand(0); })
        .Case([&](arith::ExtUIOp extension) {
          const Interval narrow = getValuesOf(extension.getIn().getType());
          return isNonNegative(operand(0))
                     ? operand(0)
                     : system.addUnknown({Integer(0), narrow.high - narrow.low});
        })
        .Case([&](PtrCastOp conversion) {
          return isa<PointerType>(getElementTypeOrSelf(value)) &&
                         isa<PointerType>(getElementTypeOrSelf(conversion.getSource()))
                     ? Known(operand(0))
                     : std::nullopt;
        })
        .Case([&](arith::CmpIOp test) { return compare(test, map); })
        .Case<WhereOp, arith::SelectOp>([&](auto) {
          return choose(op->getOperand(0), op->getOperand(1), op->getOperand(2), map);
        })
        .Case([&](scf::IfOp branch) {
          const auto sources = Carried{op, cast<OpResult>(value).getResultNumber()}.sources();
          return choose(branch.getCondition(), sources[0]->get(), sources[1]->get(), map);
        })
        .Default([&](auto) -> Known {
          if (op->getNumOperands() != 2 || !op->hasTrait<OpTrait::Elementwise>() ||
              isa<FloatType>(getElementTypeOrSelf(op->getOperand(0))))
            return std::nullopt;
          const LinearSum left = operand(0);
          return computeBinary(op, left, operand(1));
        });
  }

  ArrayRef<const Argument *> arguments;
  const Grid &grid;
  std::map<std::pair<void *, BitMap>, LinearSum> known;
  /// For each loop around the access, the trips before this one.
  DenseMap<Operation *, LinearSum> trips;
  unsigned steps = 0;
};

} // namespace

SmallVector<AccessOpInterface> findOuterAccesses(func::FuncOp kernel) {
  SmallVector<AccessOpInterface> accesses;
  kernel.walk([&](AccessOpInterface access) {
    if (llvm::none_of(findBuffers(access.getPointer()), isScratch))
      accesses.push_back(access);
  });
  return accesses;
}

bool isProvedInside(AccessOpInterface access, ArrayRef<const Argument *> arguments,
                    const Grid &grid) {
  const Value pointer = access.getPointer();
  const BitMap inOrder = identityBits(getIndexBits(pointer));
  Element element(arguments, grid);
  element.enter(access);
  if (access.getMask())
    element.assume(access.getMask(), true, inOrder);
  const LinearSum offset = element.get(pointer, inOrder);
  return element.system.isImpossible() || llvm::all_of(findBuffers(pointer), [&](Value buffer) {
           const size_t extent = arguments[cast<BlockArgument>(buffer).getArgNumber()]->bytes;
           return element.system.isWithin(
               offset,
               {Integer(0), Integer(static_cast<int64_t>(extent)) - getPointeeBytes(pointer)});
         });
}

} // namespace tile::ir
