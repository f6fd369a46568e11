// Decides first and rewrites once. Every op and value is given a layout at most once, so the spread
// from the anchors ends.
#include "AccessLayouts.h"
#include "ProgramSize.h"
#include "tile/Analysis/Carried.h"
#include "tile/Analysis/IndexAnalysis.h"
#include "tile/Analysis/Recomputable.h"
#include "tile/Dialect/Builder.h"
#include "tile/Dialect/MmaLayouts.h"
#include "tile/Transforms/Passes.h"

#include <deque>
#include <map>

namespace tile::ir {

#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// The largest tile that an op works on, whose layout is the op's own; null if it has none.
Type getDomain(Operation *op) {
  if (isa<scf::SCFDialect>(op->getDialect()))
    return nullptr;
  if (isa<ReduceOp>(op))
    return op->getOperand(0).getType();
  for (Value value : llvm::concat<Value>(op->getResults(), op->getOperands()))
    if (isTile(value))
      return value.getType();
  return nullptr;
}

Layout getOperandLayout(OpOperand &operand, const Layout &layout) {
  if (auto product = dyn_cast<MmaOp>(operand.getOwner()))
    return getMmaOperandLayout(product, operand.getOperandNumber(), layout);
  auto shapeOp = dyn_cast<ShapeOpInterface>(operand.getOwner());
  return shapeOp ? layout.project(shapeOp.getSourceBits()) : layout;
}

Layout getResultLayout(Operation *op, const Layout &layout) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce ? layout.project(reduce.getResultBits()) : layout;
}

/// About how often tiles of one size are accessed.
struct AccessCounts {
  unsigned all = 0, atomic = 0, strided = 0;

  bool areFew(unsigned some) const { return 5 * some <= all; }
};

class LayoutAssigner {
public:
  explicit LayoutAssigner(func::FuncOp kernel)
      : kernel(kernel), indices(kernel), recomputable(kernel) {
    kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (getDomain(op) && !recomputable.contains(op))
        ops.push_back(op);
      hasProducts |= isa<MmaOp>(op);
      hasCollectives |= isa<ReduceOp, ScanOp, MaskTestOp>(op);
      for (const Carried &variable : getCarried(op))
        if (isTile(variable.targets().front()))
          variables.push_back(variable);
    });
    const DenseMap<unsigned, AccessCounts> counts = countAccesses();
    // Tiles of one size share a vector length, or mixed types would need conversions.
    for (Operation *op : ops)
      if (auto access = dyn_cast<AccessOpInterface>(op);
          access && !indices.getContiguousBits(access).empty()) {
        // A load whose addresses wrap around may read a small table, which the cache serves in any
        // layout.
        if (!access.writes() && indices.get(access.getPointer())
                                    .bits[indices.getContiguousBits(access).front()]
                                    .isGuarded)
          continue;
        // Atomics are scalar, so a rare one takes a conversion and leaves the others wide. Among
        // strided accesses, a vector would spread their lanes over many cache lines.
        const AccessCounts count = counts.lookup(getIndexBits(getDomain(op)));
        if ((isa<AtomicOp>(op) && count.areFew(count.atomic)) ||
            count.areFew(count.all - count.strided))
          continue;
        const unsigned allowed = kernel->hasAttr(attr::rotated)
                                     ? llvm::Log2_64(getInteger(kernel, attr::rotated))
                                     : indices.getVectorBits(access);
        unsigned &shared =
            vectorBits.try_emplace(getIndexBits(getDomain(op)), allowed).first->second;
        shared = std::min(shared, allowed);
      }
    for (Operation *op : ops)
      if (isa<StashOp, UnstashOp>(op))
        vectorBits.try_emplace(getIndexBits(getDomain(op)),
                               llvm::Log2_32(widestAccess / getElementBytes(getDomain(op))));
    threadBits = chooseThreadBits(kernel, vectorBits.lookup(getLargestIndexBits(kernel)));
  }

  void decide() {
    // These have no choice, so they go before all others.
    for (Operation *op : ops) {
      if (auto product = dyn_cast<MmaOp>(op))
        assign(op, getSumsLayout(product, threadBits));
      if (LoadOp load = isa<SendOp>(op) ? cast<SendOp>(op).getLoad() : nullptr)
        assign(load, makeCopyLayout(load, indices, threadBits));
    }
    spread();

    auto priority = [&](Operation *op) {
      auto access = dyn_cast<AccessOpInterface>(op);
      const std::optional<BitMap> order =
          access ? indices.getContiguousBits(access) : getMemoryOrder(op);
      return std::pair(getIndexBits(getDomain(op)), order ? order->size() + 1 : 0);
    };
    std::multimap<std::pair<unsigned, size_t>, Operation *, std::greater<>> anchors;
    for (Operation *op : ops)
      anchors.emplace(priority(op), op);
    for (Operation *op : llvm::make_second_range(anchors)) {
      if (opLayouts.contains(op))
        continue;
      const std::optional<Layout> repeating = repeatInRegisters(op);
      assign(op, repeating ? *repeating
                           : makeLayout(getDomain(op), getMemoryOrder(op).value_or(BitMap()),
                                        wantsVectors(op)));
      spread();
    }
    for (const Carried &variable : variables) {
      offer(variable.targets().front(), makeLayout(variable.type(), {}));
      spread();
    }
  }

  void rewrite() {
    if (const std::optional<unsigned> limit = chooseRegisterLimit(kernel, threadBits);
        limit && !kernel->hasAttr(attr::threads))
      setInteger(kernel, attr::maxRegisters, *limit);
    setInteger(kernel, attr::threads, 1 << threadBits);
    for (auto &[value, layout] : valueLayouts)
      Value(value).setType(withLayout(value.getType(), layout));
    for (Operation *op : ops)
      for (OpOperand &operand : op->getOpOperands())
        if (isTile(operand.get()))
          operand.set(inLayout(operand.get(), getOperandLayout(operand, opLayouts.at(op))));
    for (const Carried &variable : variables)
      for (OpOperand *source : variable.sources())
        source->set(inLayout(source->get(), valueLayouts.at(variable.targets().front())));
    eraseDeadCode(kernel);
  }

private:
  /// Beside products, the vector length of a tile's size is that of shared memory, which says
  /// nothing of an access.
  bool wantsVectors(Operation *op) const {
    auto access = dyn_cast<AccessOpInterface>(op);
    return !access || (!isa<AtomicOp>(op) && !indices.getContiguousBits(access).empty() &&
                       (!hasProducts || indices.getVectorBits(access) > 0));
  }

  /// For each number of index bits.
  DenseMap<unsigned, AccessCounts> countAccesses() const {
    constexpr unsigned trips = 8;
    DenseMap<unsigned, AccessCounts> counts;
    for (Operation *op : llvm::make_filter_range(ops, llvm::IsaPred<AccessOpInterface>)) {
      const unsigned weight = op->getParentOfType<LoopLikeOpInterface>() ? trips : 1;
      AccessCounts &count = counts[getIndexBits(getDomain(op))];
      count.all += weight;
      count.atomic += isa<AtomicOp>(op) ? weight : 0;
      count.strided += isStrided(cast<AccessOpInterface>(op)) ? weight : 0;
    }
    return counts;
  }

  /// Whether neighbouring elements of an access are apart, but within a vector's reach.
  bool isStrided(AccessOpInterface access) const {
    const IndexFacts facts = indices.get(access.getPointer());
    const int64_t step = facts.bits.empty() ? 0 : facts.bits.front().step.value_or(0);
    return step > getPointeeBytes(access.getPointer()) && step <= widestAccess;
  }

  /// The index bits along which an op's memory is close together; nothing if it touches none.
  std::optional<BitMap> getMemoryOrder(Operation *op) const {
    if (auto access = dyn_cast<AccessOpInterface>(op))
      return findNearBits(access, indices);
    if (isa<StashOp, UnstashOp>(op))
      return MatrixBits(getDomain(op)).columns;
    return std::nullopt;
  }

  /// If a broadcast's source has elements for all threads, none need compute those of another.
  std::optional<Layout> repeatInRegisters(Operation *op) const {
    auto broadcast = dyn_cast<BroadcastOp>(op);
    if (!broadcast || getIndexBits(broadcast.getSource()) < threadBits)
      return std::nullopt;
    const Type source = broadcast.getSource().getType();
    const BitMap map = broadcast.getSourceBits();
    Layout layout = makeLayout(source, identityBits(getIndexBits(source)))
                        .project(invertBits(map, getIndexBits(source)));
    for (auto [bit, from] : llvm::enumerate(map))
      if (from == noBit)
        layout.registers.push_back(static_cast<int8_t>(bit));
    return layout;
  }

  /// A thread holds a vector, and neighbouring lanes hold neighbouring vectors.
  Layout makeLayout(Type type, BitMap order, bool hasVectors = true) const {
    const unsigned bits = getIndexBits(type);
    const unsigned vector =
        hasVectors ? std::min<unsigned>(order.size(), vectorBits.lookup(bits)) : 0;
    // After the bits that are known to be contiguous come those that follow them in the tile.
    const unsigned first = order.empty() ? 0 : order.back();
    for (unsigned i : llvm::seq(bits))
      if (const auto bit = static_cast<int8_t>((first + i) % bits); !llvm::is_contained(order, bit))
        order.push_back(bit);

    Layout layout;
    ArrayRef<int8_t> rest = order;
    auto take = [&](BitMap &into, size_t count) {
      llvm::append_range(into, rest.take_front(count));
      rest = rest.drop_front(std::min(count, rest.size()));
    };
    take(layout.registers, std::min(vector, bits - std::min(bits, threadBits)));
    take(layout.threads, std::min(threadBits, laneBits));
    // Warps go on the slowest bits: a matrix's row is then reduced within one warp, and the edge of
    // a mask cuts only one. Scalar accesses fill their cache lines sooner with warps side by side.
    const size_t warpBits = threadBits - std::min(threadBits, laneBits);
    if (vector > 0 || hasCollectives)
      take(layout.registers, rest.size() - std::min(rest.size(), warpBits));
    take(layout.threads, warpBits);
    take(layout.registers, rest.size());
    layout.threads.resize(threadBits, noBit);
    return layout;
  }

  void assign(Operation *op, const Layout &layout) {
    opLayouts[op] = layout;
    for (Value result : llvm::make_filter_range(op->getResults(), isTile))
      settle(result, getResultLayout(op, layout));
    for (OpOperand &operand : op->getOpOperands())
      if (isTile(operand.get()))
        offers.emplace_back(operand.get(), getOperandLayout(operand, layout));
  }

  void offer(Operation *op, const Layout &layout) {
    auto access = dyn_cast<AccessOpInterface>(op);
    if (opLayouts.contains(op))
      return;
    std::optional<Layout> taken = layout;
    if (hasProducts && isa<StoreOp>(op))
      taken = widenVectors(access, indices, layout);
    if (taken && (!access || coalesces(access, indices, *taken)))
      assign(op, *taken);
  }

  /// Asks whatever makes `value` to make it in this layout.
  void offer(Value value, const Layout &layout) {
    if (valueLayouts.contains(value) || recomputable.contains(value))
      return;
    if (std::optional<Carried> variable = Carried::of(value)) {
      for (Value target : variable->targets())
        settle(target, layout);
      for (OpOperand *source : variable->sources())
        offers.emplace_back(source->get(), layout);
    } else if (!value.getDefiningOp<ReduceOp>()) {
      offer(value.getDefiningOp(), layout);
    }
  }

  void settle(Value value, const Layout &layout) {
    valueLayouts[value] = layout;
    settled.push_back(value);
  }

  void offerToUser(OpOperand &use, const Layout &layout) {
    Operation *user = use.getOwner();
    if (std::optional<Carried> variable = Carried::of(use))
      offer(variable->targets().front(), layout);
    else if (auto shapeOp = dyn_cast<ShapeOpInterface>(user); !shapeOp)
      offer(user, layout);
    else if (const BitMap map = shapeOp.getSourceBits(); !llvm::is_contained(map, noBit))
      offer(user, layout.project(invertBits(map, map.size())));
  }

  /// Offers go first, so that a small tile takes the layout of the large one that it is part of.
  void spread() {
    while (!offers.empty() || !settled.empty()) {
      if (!offers.empty()) {
        auto [value, layout] = offers.pop_back_val();
        offer(value, layout);
        continue;
      }
      const Value value = settled.front();
      settled.pop_front();
      const Layout layout = valueLayouts.at(value);
      for (OpOperand &use : value.getUses())
        offerToUser(use, layout);
    }
  }

  Value inLayout(Value value, const Layout &layout) {
    const Type type = withLayout(value.getType(), layout);
    if (type == value.getType())
      return value;
    if (Value copy = copies.lookup({value, type}))
      return copy;
    Builder b(value.getLoc(), value.getContext());
    b.setInsertionPointAfterValue(value);
    Value copy;
    if (const TypedAttr constant = getUniformConstant(value)) {
      copy = b.constant(type, constant);
    } else if (recomputable.contains(value)) {
      Operation *op = value.getDefiningOp();
      const auto operands = llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &operand) {
        return inLayout(operand.get(), getOperandLayout(operand, layout));
      });
      copy = b.cloneWith(op, operands, type)->getResult(0);
    } else {
      copy = ConvertLayoutOp::create(b, type, value);
    }
    return copies[{value, type}] = copy;
  }

  func::FuncOp kernel;
  const IndexAnalysis indices;
  const Recomputable recomputable;
  SmallVector<Operation *> ops;
  SmallVector<Carried> variables;
  /// For each number of index bits.
  DenseMap<unsigned, unsigned> vectorBits;
  unsigned threadBits;
  bool hasCollectives = false, hasProducts = false;

  DenseMap<Operation *, Layout> opLayouts;
  DenseMap<Value, Layout> valueLayouts;
  SmallVector<std::pair<Value, Layout>> offers;
  std::deque<Value> settled;
  DenseMap<std::pair<Value, Type>, Value> copies;
};

struct AssignLayoutsPass : impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();
    if (containsOp<DotOp>(kernel)) {
      kernel.emitError("a 'tile.dot' has no layout; run tile-plan-dots first");
      return signalPassFailure();
    }
    if (!kernel->hasAttr(attr::threads) &&
        getLargestIndexBits(kernel) > maxThreadBits + maxRegisterBits) {
      kernel.emitError(
          "a tile is too large for the registers of one program; run tile-strip-mine first");
      return signalPassFailure();
    }
    LayoutAssigner assigner(kernel);
    assigner.decide();
    assigner.rewrite();
  }
};

} // namespace
} // namespace tile::ir
