#include "tile/Analysis/Carried.h"
#include "tile/Analysis/KernelSummary.h"
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_WIDENOFFSETSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

bool isInteger(Value value, unsigned bits) { return getElementTypeOrSelf(value).isInteger(bits); }
Type widened(Type type) {
  return getElementTypeOrSelf(type).isInteger(32)
             ? withElement(type, IntegerType::get(type.getContext(), 64))
             : type;
}

/// The values that depend on what a load returned.
DenseSet<Value> findLoadedValues(func::FuncOp kernel) {
  SetVector<Value> loaded;
  kernel.walk([&](AccessOpInterface access) { loaded.insert_range(access->getResults()); });
  for (size_t next = 0; next < loaded.size(); ++next)
    for (OpOperand &use : Value(loaded[next]).getUses()) {
      if (std::optional<Carried> variable = Carried::of(use))
        loaded.insert_range(variable->targets());
      else if (!isa<scf::SCFDialect>(use.getOwner()->getDialect()))
        loaded.insert_range(use.getOwner()->getResults());
    }
  return {loaded.begin(), loaded.end()};
}

class Widener {
public:
  explicit Widener(func::FuncOp kernel) : kernel(kernel) {}

  void run() {
    // Every variable gets a wide companion; those that nothing asks for are dead code.
    kernel.walk([&](Operation *op) {
      addCompanions(
          op,
          [](Carried variable) {
            const Value target = variable.targets().front();
            return SmallVector<Type>(isInteger(target, 32) || isInteger(target, 64) ? 1 : 0,
                                     widened(variable.type()));
          },
          companions);
    });
    loaded = findLoadedValues(kernel);

    SmallVector<OpOperand *> offsets, masks, conditions;
    kernel.walk([&](Operation *op) {
      if (auto add = dyn_cast<AddPtrOp>(op))
        offsets.push_back(&add.getOffsetMutable());
      if (auto access = dyn_cast<AccessOpInterface>(op); access && access.getMask())
        masks.push_back(llvm::find_if(op->getOpOperands(), [&](OpOperand &operand) {
          return operand.get() == access.getMask();
        }));
      if (auto report = dyn_cast<ReportOp>(op))
        masks.push_back(&report.getMaskMutable());
      if (isa<arith::CmpIOp>(op) && !isTile(op->getResult(0)))
        for (OpOperand &use : op->getUses())
          if (isa<scf::IfOp, scf::ConditionOp>(use.getOwner()) && use.getOperandNumber() == 0)
            conditions.push_back(&use);
    });
    for (OpOperand *offset : offsets)
      offset->set(widen(offset->get(), /*isStraight=*/true));
    for (OpOperand *mask : masks)
      mask->set(widen(mask->get(), false));
    // A test of an offset, such as that of an early return, is a mask too.
    for (OpOperand *condition : conditions)
      if (llvm::any_of(condition->get().getDefiningOp()->getOperands(),
                       [&](Value operand) { return isOffset(operand); }))
        condition->set(widen(condition->get(), false));
    eraseDeadCode(kernel);
  }

private:
  bool isOffset(Value value) {
    if (auto extension = value.getDefiningOp<arith::ExtSIOp>())
      value = extension.getIn();
    return value.getDefiningOp() || Carried::of(value)
               ? !getUniformConstant(value) && copies.contains(value)
               : false;
  }

  /// `isStraight` says that only multiplies and adds lie between `value` and an address.
  Value widen(Value value, bool isStraight) {
    if (Value copy = copies.lookup(value))
      return copy;
    if (!isStraight && loaded.contains(value) && !isInteger(value, 1))
      return extend(value);
    const Value copy = makeCopy(value, isStraight);
    return copies[value] = copy;
  }

  Value extend(Value value) {
    Builder b(value.getLoc(), value.getContext());
    b.setInsertionPointAfterValue(value);
    return isInteger(value, 32) ? b.resize(value, 64, true) : value;
  }

  Value makeCopy(Value value, bool isStraight) {
    if (companions.contains(value))
      return copyVariable(value);
    if (auto loop = scf::getForInductionVarOwner(value);
        loop && value == loop.getInductionVar() && !value.getType().isIndex())
      return widenLoop(loop);
    Operation *op = value.getDefiningOp();
    if (auto extension = dyn_cast_if_present<arith::ExtSIOp>(op);
        extension && isInteger(extension.getIn(), 32))
      return widen(extension.getIn(), isStraight);

    const bool isLinear =
        isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp, SplatOp, ShapeOpInterface>(
            op) ||
        (isa_and_present<HintOp>(op) && !cast<HintOp>(op).getWraps());
    const bool isLogic =
        isInteger(value, 1) && isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op);
    const bool isSignedTest = isa_and_present<arith::CmpIOp>(op) &&
                              cast<arith::CmpIOp>(op).getPredicate() <= arith::CmpIPredicate::sge;
    if (!isLinear && !isLogic && !isSignedTest &&
        !isa_and_present<arith::DivSIOp, arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp, WhereOp>(
            op))
      return extend(value);

    const auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return widen(operand, isStraight && isLinear); });
    if (llvm::equal(operands, op->getOperands()))
      return value;
    Builder b(op);
    return b.foldNew(b.cloneWith(op, operands, widened(value.getType())));
  }

  Value copyVariable(Value target) {
    const Carried variable = *Carried::of(target);
    for (Value each : variable.targets())
      copies[each] = companions[each].front();
    for (auto [narrow, wide] :
         llvm::zip(variable.sources(), Carried::of(copies[target])->sources()))
      wide->set(widen(narrow->get(), false));
    return copies[target];
  }

  /// The loop counts in 64 bits, and its old users see the low half.
  Value widenLoop(scf::ForOp loop) {
    for (OpOperand &bound : loop->getOpOperands().take_front(loop.getNumControlOperands()))
      bound.set(widen(bound.get(), false));
    Value counter = loop.getInductionVar();
    if (!isInteger(counter, 32))
      return counter;
    Builder b(&loop.getBody()->front());
    counter.setType(b.getI64Type());
    auto narrow = arith::TruncIOp::create(b, b.getI32Type(), counter);
    counter.replaceAllUsesExcept(narrow, narrow);
    copies[narrow] = counter;
    return counter;
  }

  func::FuncOp kernel;
  Companions companions;
  DenseSet<Value> loaded;
  DenseMap<Value, Value> copies;
};

/// Spells the promise out where it lets LLVM drop the sign from `offsets // 2` and the like.
void boundProgramIds(func::FuncOp kernel) {
  if (!kernel
           .walk([](Operation *op) {
             return WalkResult(
                 failure(isa<arith::DivSIOp, arith::RemSIOp>(op) && isTile(op->getResult(0))));
           })
           .wasInterrupted())
    return;
  const int64_t most = getMaxSmallGrid(kernel);
  kernel.walk([&](ProgramIdOp id) {
    if (id.getAxis() != 0)
      return;
    Builder b(id->getNextNode());
    auto bounded = arith::AndIOp::create(b, id, b.i32(most - 1));
    id.getResult().replaceAllUsesExcept(bounded, bounded);
  });
}

struct WidenOffsetsPass : impl::WidenOffsetsPassBase<WidenOffsetsPass> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(attr::smallBuffers))
      return boundProgramIds(getOperation());
    if (failed(verifyKernel(getOperation(), Layouts::Absent)))
      return signalPassFailure();
    Widener(getOperation()).run();
  }
};

} // namespace
} // namespace tile::ir
