#include "tile/Analysis/IndexAnalysis.h"

#include "tile/Analysis/Carried.h"
#include "tile/Dialect/KernelAttributes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tile::ir {
namespace {

using Bit = IndexFacts::Bit;
constexpr unsigned maxZeros = IndexFacts::maxZeros;
/// Larger steps are dropped, so that sums and products of steps cannot overflow.
constexpr int64_t maxStep = int64_t{1} << 40;

unsigned zerosOf(int64_t value) {
  return std::min<unsigned>(llvm::countr_zero(static_cast<uint64_t>(value)), maxZeros);
}

IndexFacts unknown(Type type) { return {SmallVector<Bit, 12>(getIndexBits(type))}; }
IndexFacts uniform(Type type, unsigned zeros) {
  return {SmallVector<Bit, 12>(getIndexBits(type), {0, false, maxZeros}), zeros};
}

/// What holds of any elementwise op: the result is uniform where all operands are.
IndexFacts keepUniform(ArrayRef<IndexFacts> operands) {
  IndexFacts result{SmallVector<Bit, 12>(operands.front().bits.size(), {0})};
  for (const IndexFacts &operand : operands)
    for (auto [to, from] : llvm::zip(result.bits, operand.bits))
      to = to.step && from.step == 0 ? Bit{0, to.isGuarded || from.isGuarded} : Bit{};
  return result;
}

void takeFewestZeros(IndexFacts &result, const IndexFacts &a, const IndexFacts &b) {
  result.zeros = std::min(a.zeros, b.zeros);
  for (auto [to, x, y] : llvm::zip(result.bits, a.bits, b.bits))
    to.zeros = std::min(x.zeros, y.zeros);
}

IndexFacts add(const IndexFacts &a, const IndexFacts &b) {
  IndexFacts result = a;
  for (auto [to, y] : llvm::zip(result.bits, b.bits))
    to = to.step && y.step ? Bit{*to.step + *y.step, to.isGuarded || y.isGuarded} : Bit{};
  takeFewestZeros(result, a, b);
  return result;
}

void addZeros(IndexFacts &facts, unsigned count) {
  facts.zeros = std::min(maxZeros, facts.zeros + count);
  for (Bit &bit : facts.bits)
    bit.zeros = std::min(maxZeros, bit.zeros + count);
}

IndexFacts scale(IndexFacts facts, int64_t factor) {
  for (Bit &bit : facts.bits)
    if (bit.step && llvm::MulOverflow(*bit.step, factor, *bit.step))
      bit.step.reset();
  addZeros(facts, zerosOf(factor));
  return facts;
}

IndexFacts multiply(const IndexFacts &a, const IndexFacts &b) {
  IndexFacts result = keepUniform({a, b});
  const bool followsA = llvm::popcount(a.uniformBits()) <= llvm::popcount(b.uniformBits());
  takeFewestZeros(result, followsA ? a : b, followsA ? a : b);
  addZeros(result, (followsA ? b : a).zerosOfRuns());
  return result;
}

/// What holds of a value that is, as a whole tile or by a uniform choice, one of two.
IndexFacts meet(const IndexFacts &a, const IndexFacts &b) {
  IndexFacts result = a;
  for (auto [to, y] : llvm::zip(result.bits, b.bits))
    to = to.step == y.step ? Bit{to.step, to.isGuarded || y.isGuarded} : Bit{};
  takeFewestZeros(result, a, b);
  return result;
}

IndexFacts choose(const IndexFacts &condition, const IndexFacts &a, const IndexFacts &b) {
  IndexFacts result = meet(a, b);
  for (auto [to, bit] : llvm::zip(result.bits, condition.bits)) {
    to.isGuarded |= bit.isGuarded;
    if (bit.step != 0)
      to.step.reset();
  }
  return result;
}

/// An op that is linear in `x` between the multiples of a period: the remainder keeps the steps of
/// `x` there, and the quotient is uniform.
struct Periodic {
  bool isQuotient = false;
  /// The period, if it is a constant.
  std::optional<int64_t> period;
  unsigned periodZeros = 0;
  /// False if the op truncates towards zero, which moves the edges for a negative `x`.
  bool floors = true;

  IndexFacts apply(const IndexFacts &x, const IndexFacts &divisor) const {
    IndexFacts result = keepUniform({x, divisor});
    const uint32_t exact = floors ? x.bitsWithin(periodZeros) : 0;
    for (auto [i, to, from, by] : llvm::enumerate(result.bits, x.bits, divisor.bits)) {
      if (from.step > 0 && by.step == 0 && (!period || *from.step < *period))
        to = {isQuotient ? 0 : *from.step, by.isGuarded || !(exact >> i & 1)};
      to.zeros = isQuotient ? 0 : std::min(from.zeros, periodZeros);
    }
    result.zeros = isQuotient ? 0 : std::min(x.zeros, periodZeros);
    return result;
  }
};

/// `x < n` cannot change within a run that lies between two multiples of a divisor of `n`.
IndexFacts compare(arith::CmpIOp op, const IndexFacts &left, const IndexFacts &right) {
  using enum arith::CmpIPredicate;
  IndexFacts result = keepUniform({left, right});
  if (op.getPredicate() == eq || op.getPredicate() == ne)
    return result;
  const bool boundIsRight = llvm::is_contained({slt, sge, ult, uge}, op.getPredicate());
  const IndexFacts &x = boundIsRight ? left : right, &bound = boundIsRight ? right : left;
  const uint32_t within =
      x.bitsWithin(std::min(bound.zerosOfRuns(), getElementBits(op.getLhs().getType()) - 1));
  for (auto [i, to, by] : llvm::enumerate(result.bits, bound.bits))
    if (within >> i & 1 && by.step == 0)
      to = {0, by.isGuarded};
  return result;
}

IndexFacts inferArithmetic(Operation *op, ArrayRef<IndexFacts> in) {
  const std::optional<int64_t> right =
      in.size() == 2 ? getConstantInteger(op->getOperand(1)) : std::nullopt;
  const unsigned width = getElementBits(op->getOperand(0).getType());
  const bool isShift = right >= 0 && right < std::min(width, maxZeros);
  auto divide = [&](bool isQuotient, bool floors) {
    return Periodic{isQuotient, right > 0 ? right : std::nullopt,
                    std::min(in[1].zerosOfRuns(), width - 1), floors}
        .apply(in[0], in[1]);
  };
  auto byPowerOfTwo = [&](bool isQuotient, unsigned count) {
    return Periodic{isQuotient, int64_t{1} << count, count}.apply(in[0], in[1]);
  };

  return llvm::TypeSwitch<Operation *, IndexFacts>(op)
      .Case([&](arith::AddIOp) { return add(in[0], in[1]); })
      .Case([&](arith::SubIOp) { return add(in[0], scale(in[1], -1)); })
      .Case([&](AddPtrOp add) { return ir::add(in[0], scale(in[1], getPointeeBytes(add))); })
      .Case([&](arith::MulIOp) {
        if (std::optional<int64_t> left = getConstantInteger(op->getOperand(0)))
          return scale(in[1], *left);
        return right ? scale(in[0], *right) : multiply(in[0], in[1]);
      })
      .Case([&](arith::ShLIOp) {
        return isShift ? scale(in[0], int64_t{1} << *right) : keepUniform(in);
      })
      .Case<arith::DivSIOp, arith::DivUIOp>(
          [&](auto) { return divide(true, isa<arith::DivUIOp>(op)); })
      .Case<arith::RemSIOp, arith::RemUIOp>(
          [&](auto) { return divide(false, isa<arith::RemUIOp>(op)); })
      .Case([&](QuotientOp) { return Periodic{true}.apply(in[0], keepUniform({in[1], in[2]})); })
      .Case<arith::ShRSIOp, arith::ShRUIOp>(
          [&](auto) { return isShift ? byPowerOfTwo(true, *right) : keepUniform(in); })
      .Case([&](arith::AndIOp) {
        if (right > 0 && right < maxStep && llvm::isMask_64(*right))
          return byPowerOfTwo(false, llvm::Log2_64(*right + 1));
        IndexFacts result = keepUniform(in);
        const IndexFacts most =
            uniform(op->getResult(0).getType(), std::max(in[0].zerosOfRuns(), in[1].zerosOfRuns()));
        takeFewestZeros(result, most, most);
        return result;
      })
      .Case<arith::OrIOp, arith::XOrIOp, arith::MinSIOp, arith::MinUIOp, arith::MaxSIOp,
            arith::MaxUIOp>([&](auto) {
        IndexFacts result = keepUniform(in);
        takeFewestZeros(result, in[0], in[1]);
        return result;
      })
      .Case<arith::ExtSIOp, arith::ExtUIOp>([&](auto) {
        IndexFacts result = Periodic{false, std::nullopt, width - 1}.apply(
            in[0], uniform(op->getResult(0).getType(), 0));
        takeFewestZeros(result, in[0], in[0]);
        return result;
      })
      .Case<arith::TruncIOp, PtrCastOp>([&](auto) { return in[0]; })
      .Case<WhereOp, arith::SelectOp>([&](auto) { return choose(in[0], in[1], in[2]); })
      .Case([&](arith::CmpIOp comparison) { return compare(comparison, in[0], in[1]); })
      .Default([&](auto) { return keepUniform(in); });
}

/// Brings steps into the range of the type, and drops those that are too large to be of use.
void normalize(IndexFacts &facts, Type type) {
  const unsigned width = getElementBits(type);
  for (Bit &bit : facts.bits) {
    if (bit.step)
      bit.step = llvm::SignExtend64(*bit.step, width);
    if (bit.step && (*bit.step > maxStep || *bit.step < -maxStep))
      bit.step.reset();
    bit.isGuarded &= bit.step.has_value();
  }
}

template <typename Test> uint32_t collectBits(const IndexFacts &facts, Test test) {
  uint32_t set = 0;
  for (auto [i, bit] : llvm::enumerate(facts.bits))
    set |= uint32_t{test(bit)} << i;
  return set;
}

} // namespace

unsigned IndexFacts::zerosOfRuns(uint32_t run) const {
  unsigned fewest = zeros;
  for (auto [i, bit] : llvm::enumerate(bits))
    if (!(run >> i & 1))
      fewest = std::min(fewest, bit.zeros);
  return fewest;
}

std::optional<int64_t> IndexFacts::span(uint32_t run) const {
  int64_t sum = 0;
  for (auto [i, bit] : llvm::enumerate(bits)) {
    if (!(run >> i & 1))
      continue;
    if (!bit.step)
      return std::nullopt;
    sum += *bit.step;
  }
  return sum;
}

uint32_t IndexFacts::guardedBits() const {
  return collectBits(*this, [](const Bit &bit) { return bit.isGuarded; });
}
uint32_t IndexFacts::knownBits() const {
  return collectBits(*this, [](const Bit &bit) { return bit.step.has_value(); });
}
uint32_t IndexFacts::nonNegativeBits() const {
  return collectBits(*this, [](const Bit &bit) { return bit.step >= 0; });
}
uint32_t IndexFacts::uniformBits() const {
  return collectBits(*this, [](const Bit &bit) { return bit.step == 0; });
}

BitMap IndexFacts::risingBits(int64_t unit) const {
  BitMap rising;
  while (uint32_t set =
             collectBits(*this, [&](const Bit &bit) { return bit.step == unit << rising.size(); }))
    rising.push_back(static_cast<int8_t>(llvm::countr_zero(set)));
  return rising;
}

uint32_t IndexFacts::bitsWithin(unsigned count) const {
  for (unsigned low = std::min(count, zeros); low > 0; --low) {
    const uint32_t run = collectBits(*this, [&](const Bit &bit) {
      return !bit.isGuarded && bit.step >= 0 && bit.step < int64_t{1} << low;
    });
    if (zerosOfRuns(run) >= low && span(run) < int64_t{1} << low)
      return run;
  }
  return 0;
}

raw_ostream &operator<<(raw_ostream &stream, const IndexFacts &facts) {
  if (!facts.bits.empty()) {
    stream << "steps = [";
    llvm::interleaveComma(facts.bits, stream, [&](const Bit &bit) {
      stream << (bit.step ? std::to_string(*bit.step) : "?") << (bit.isGuarded ? "*" : "");
    });
    stream << "], ";
  }
  return stream << "first is a multiple of " << (uint64_t{1} << facts.zeros);
}

std::optional<bool> isSignedBreak(Operation *op) {
  if (isa<arith::DivSIOp, arith::RemSIOp, arith::ShRSIOp, arith::ExtSIOp>(op))
    return true;
  if (isa<arith::DivUIOp, arith::RemUIOp, arith::ShRUIOp, arith::ExtUIOp, arith::AndIOp,
          QuotientOp>(op))
    return false;
  return std::nullopt;
}

IndexAnalysis::IndexAnalysis(func::FuncOp kernel) {
  for (auto [argument, facts] :
       llvm::zip(kernel.getArguments(), getAssumptions(kernel).arguments)) {
    const unsigned natural = isa<PointerType>(argument.getType()) ? getPointeeBytes(argument) : 1;
    known[argument].zeros = zerosOf(std::max(facts.multipleOf, natural));
  }
  visit(kernel.front());
}

IndexFacts IndexAnalysis::get(Value value) const {
  auto found = known.find(value);
  return found == known.end() ? unknown(value.getType()) : found->second;
}

BitMap IndexAnalysis::getContiguousBits(AccessOpInterface access) const {
  return get(access.getPointer()).risingBits(getPointeeBytes(access.getPointer()));
}

unsigned IndexAnalysis::getVectorBits(AccessOpInterface access) const {
  if (access.signals())
    return 0;
  const unsigned elementBits = zerosOf(getPointeeBytes(access.getPointer()));
  const IndexFacts facts = get(access.getPointer());
  const BitMap contiguous = getContiguousBits(access);
  unsigned count = std::min<unsigned>(contiguous.size(), llvm::Log2_32(widestAccess) - elementBits);
  while (count > 0 &&
         facts.zerosOfRuns(imageOf(ArrayRef(contiguous).take_front(count))) < count + elementBits)
    --count;
  return count;
}

void IndexAnalysis::visit(Block &block) {
  for (Operation &op : block) {
    if (isControlFlow(&op)) {
      visitControlFlow(&op);
    } else if (op.getNumResults() == 1 && !isa<FloatType>(getElementTypeOrSelf(op.getResult(0)))) {
      IndexFacts facts = infer(&op);
      normalize(facts, op.getResult(0).getType());
      known[op.getResult(0)] = std::move(facts);
    }
  }
}

/// Variables start from their initial values and only lose facts, so this ends.
void IndexAnalysis::visitControlFlow(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    known[loop.getInductionVar()] = meet(get(loop.getLowerBound()), get(loop.getStep()));

  const SmallVector<Carried> variables = getCarried(op);
  auto update = [&](const Carried &variable, bool isFirst) {
    const SmallVector<OpOperand *, 2> sources = variable.sources();
    IndexFacts facts = get(sources.front()->get());
    if (!isFirst)
      facts = meet(facts, get(sources.back()->get()));
    if (!isFirst && sources.front()->getOwner() == op)
      facts = meet(facts, get(variable.targets().front()));
    // A guard cannot look through a variable.
    for (Bit &bit : facts.bits)
      if (std::exchange(bit.isGuarded, false))
        bit.step.reset();
    const bool changes = facts != get(variable.targets().front());
    for (Value target : variable.targets())
      known[target] = facts;
    return changes && sources.front()->getOwner() == op;
  };

  for (const Carried &variable : variables)
    if (variable.sources().front()->getOwner() == op)
      update(variable, true);
  for (bool changes = true; std::exchange(changes, false);) {
    for (Region &region : op->getRegions()) {
      if (!region.empty())
        visit(region.front());
      for (const Carried &variable : variables)
        if (variable.sources().back()->getOwner()->getParentRegion() == &region)
          changes |= update(variable, false);
    }
  }
}

IndexFacts IndexAnalysis::infer(Operation *op) const {
  const Type type = op->getResult(0).getType();
  if (std::optional<int64_t> constant = getConstantInteger(op->getResult(0)))
    return uniform(type, zerosOf(*constant));
  if (auto splat = dyn_cast<SplatOp>(op))
    return uniform(type, get(splat.getScalar()).zeros);
  if (isa<ScratchOp>(op))
    return uniform(type, zerosOf(16));
  if (auto hint = dyn_cast<HintOp>(op))
    return inferHint(hint);
  if (std::optional<LinearIndex> index = getLinearIndex(op)) {
    IndexFacts facts{{}, zerosOf(index->start)};
    for (int32_t step : index->steps)
      facts.bits.push_back({step, false, zerosOf(step)});
    return facts;
  }
  if (auto shapeOp = dyn_cast<ShapeOpInterface>(op)) {
    const IndexFacts source = get(op->getOperand(0));
    IndexFacts facts = uniform(type, source.zeros);
    for (auto [to, from] : llvm::zip(facts.bits, shapeOp.getSourceBits()))
      if (from != noBit)
        to = source.bits[from];
    return facts;
  }
  if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumOperands() == 0)
    return unknown(type);
  return inferArithmetic(op, llvm::map_to_vector<3>(op->getOperands(), [&](Value operand) {
                           return isTile(operand) ? get(operand)
                                                  : uniform(type, get(operand).zeros);
                         }));
}

/// Nested hints make one promise: `multiple_of` speaks of the groups that `contiguous` names.
IndexFacts IndexAnalysis::inferHint(HintOp op) const {
  std::optional<ArrayRef<int64_t>> multiples, lengths;
  Value source = op;
  for (HintOp hint = op; hint; hint = source.getDefiningOp<HintOp>()) {
    multiples = multiples ? multiples : hint.getMultipleOf();
    lengths = lengths ? lengths : hint.getContiguous();
    source = hint.getOperand();
  }
  IndexFacts facts = get(source);
  const ArrayRef<int64_t> shape = getShape(op.getType());
  const int64_t unit =
      isa<PointerType>(getElementTypeOrSelf(op.getType())) ? getPointeeBytes(op) : 1;
  for (unsigned axis : llvm::seq(lengths ? shape.size() : 0)) {
    const unsigned first = llvm::countr_zero(bitsOfAxis(shape, axis));
    // A false promise of this kind is common, so a step that has a guard keeps it.
    for (unsigned i : llvm::seq(llvm::Log2_64(std::min((*lengths)[axis], shape[axis]))))
      if (Bit &bit = facts.bits[first + i]; !bit.step)
        bit = {unit << i, false, zerosOf(unit << i)};
  }
  if (!multiples)
    return facts;

  const BitMap rising = facts.risingBits(unit);
  unsigned promised = zerosOf(*llvm::min_element(*multiples));
  for (unsigned axis : llvm::seq(rising.empty() ? 0 : shape.size()))
    if (bitsOfAxis(shape, axis) >> rising.front() & 1)
      promised = zerosOf((*multiples)[axis]);
  facts.zeros = std::max(facts.zeros, promised);
  // Behind a wrap, the alignment is that of the period, whatever was promised.
  for (Bit &bit : facts.bits)
    if (!bit.isGuarded)
      bit.zeros = std::max(bit.zeros, std::min(promised, zerosOf(bit.step.value_or(0))));
  return facts;
}

} // namespace tile::ir
