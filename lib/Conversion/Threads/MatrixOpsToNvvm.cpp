// The nvvm dialect's own `wgmma.mma_async` takes `a` only from shared memory and is one instruction
// to an op, with every sum going in and out of a struct. So a whole product is one piece of PTX
// here, between the dialect's ops that commit and await it.
#include "Threads/Instruction.h"
#include "Threads/MatrixOps.h"
#include "tile/Dialect/MmaLayouts.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile::ir {
namespace {

using Values = SmallVector<Value>;

StringRef nameFactor(Type element) {
  return element.isF16()                ? "f16"
         : element.isBF16()             ? "bf16"
         : element.isF32()              ? "tf32"
         : element.isInteger()          ? "s8"
         : isa<Float8E5M2Type>(element) ? "e5m2"
                                        : "e4m3";
}
StringRef nameSum(Type factor) { return factor.isInteger() ? "s32" : "f32"; }
unsigned getDepth(Type factor) { return mmaDepthBytes / getElementBytes(factor); }

Values lower(Builder &b, ThreadCopyOp op) {
  // All or nothing has a shorter form, which takes a predicate for "nothing".
  Value amount = op.getBytes();
  if (auto choice = amount.getDefiningOp<arith::SelectOp>();
      choice && getConstantInteger(choice.getTrueValue()) == op.getSize() &&
      isZeroConstant(choice.getFalseValue()))
    amount = b.bitNot(choice.getCondition());
  Instruction ptx(b);
  const std::string target = ptx.address(Space::Shared, op.getTarget()),
                    source = ptx.address(Space::Global, op.getSource()),
                    bytes =
                        getConstantInteger(amount) == op.getSize() ? "" : ", " + ptx.input(amount);
  // Only whole vectors can bypass L1.
  return ptx.emit(llvm::formatv("cp.async.{0}.shared.global {1}, {2}, {3}{4};",
                                op.getSize() == widestAccess ? "cg" : "ca", target, source,
                                op.getSize(), bytes));
}

Values lower(Builder &b, ThreadCopyBoxOp op) {
  const Value maps = op->getParentOfType<gpu::GPUFuncOp>().getArguments().back();
  Instruction ptx(b);
  const std::string target = ptx.address(Space::Shared, op.getTarget()),
                    map = ptx.input(locateField(b, maps, size_t{op.getMap()} * TensorMap::bytes)),
                    coordinates = ptx.inputs({op.getX(), op.getY(), op.getLow(), op.getHigh()});
  return ptx.emit(
      llvm::formatv("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
                    "{0}, [{1}, {2}], {3};",
                    target, map, coordinates, ptx.address(Space::Shared, op.getMbarrier())));
}

Values lower(Builder &b, ThreadElectOp op) {
  return {NVVM::ElectSyncOp::create(b, op.getType(), Value())};
}

Values lower(Builder &b, ThreadFenceOp op) {
  return Instruction(b).emit(op.getKind() == Fence::Copies ? "cp.async.wait_all;"
                                                           : "fence.proxy.async.shared::cta;");
}

Values lower(Builder &b, ThreadMbarrierOp op, unsigned arch) {
  Instruction ptx(b);
  const std::string guard = ptx.guard(op.getPredicate()),
                    address = ptx.address(Space::Shared, op.getAddress());
  switch (op.getAction()) {
  case MbarrierAction::Init:
    return ptx.emit(guard + "mbarrier.init.shared.b64 " + address + ", " +
                    ptx.input(op.getValue()) + ";");
  case MbarrierAction::Expect:
    return ptx.emit(guard + "mbarrier.expect_tx.shared.b64 " + address + ", " +
                    ptx.input(op.getValue()) + ";");
  case MbarrierAction::Arrive:
    return ptx.emit(
        guard + "mbarrier.arrive.shared.b64 _, " + address +
        (isZeroConstant(op.getValue()) ? "" : ", " + ptx.input(b.add(op.getValue(), 1))) + ";");
  case MbarrierAction::ArriveLater:
    return ptx.emit(guard + "cp.async.mbarrier.arrive.noinc.shared.b64 " + address + ";");
  case MbarrierAction::Wait:
    return ptx.emit(llvm::formatv(
        "{{ .reg .pred done; again: {0}mbarrier.{1}_wait.parity.shared.b64 done, {2}, {3}; "
        "@!done bra again; }",
        guard.empty() ? "" : "mov.pred done, 1; " + guard, arch >= 90 ? "try" : "test", address,
        ptx.input(op.getValue())));
  }
  llvm_unreachable("all actions are handled");
}

Values lower(Builder &b, ThreadLoadMatrixOp op) {
  Instruction ptx(b);
  const std::string words = ptx.results(op.getResultTypes());
  return ptx.emit(llvm::formatv("ldmatrix.sync.aligned.m8n8.x{0}{1}.shared.b16 {2}, {3};",
                                op.getNumResults(), op.getTranspose() ? ".trans" : "", words,
                                ptx.address(Space::Shared, op.getAddress())));
}

Values lower(Builder &b, ThreadMmaOp op) {
  Instruction ptx(b);
  const Type element = op.getElement();
  const ValueRange inputs = op.getInputs();
  const std::string sums = ptx.results(op.getResultTypes()),
                    left = ptx.inputs(inputs.take_front(4)), right = ptx.inputs(inputs.slice(4, 2)),
                    addends = ptx.inputs(inputs.drop_front(6));
  return ptx.emit(llvm::formatv(
      "mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{2}.{1} {3}, {4}, {5}, {6};", getDepth(element),
      nameSum(element), nameFactor(element), sums, left, right, addends));
}

Values lower(Builder &b, ThreadWgmmaOp op) {
  Instruction ptx(b);
  const std::string sums = ptx.results(op.getResultTypes());
  const Type element = op.getElementA();
  const bool takesWords = op.getA().size() != op.getB().size();
  std::string options = element.isInteger() ? "" : ", 1, 1";
  if (getElementBits(element) == 16)
    options += std::string(takesWords            ? ""
                           : op.getRowsAreFast() ? ", 1"
                                                 : ", 0") +
               (op.getColumnsAreFast() ? ", 1" : ", 0");

  // The fence is inside, or LLVM could put the last write to an operand behind it.
  std::string text = "wgmma.fence.sync.aligned;";
  for (auto [step, descriptor] : llvm::enumerate(op.getB())) {
    const std::string left =
        takesWords ? ptx.inputs(op.getA().slice(4 * step, 4)) : ptx.input(op.getA()[step]);
    text += llvm::formatv(
        "\n\twgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{4} {5}, {6}, {7}, {8}{9};",
        2 * op.getNumResults(), getDepth(element), nameSum(element), nameFactor(element),
        nameFactor(op.getElementB()), sums, left, ptx.input(descriptor),
        step > 0 || !op.getAddends().empty() ? 1 : 0, options);
  }
  for (auto [i, addend] : llvm::enumerate(op.getAddends()))
    ptx.preset(i, addend);
  Values results = ptx.emit(text);
  if (op.getCommit())
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
  return results;
}

/// The sums pass through empty PTX, which keeps LLVM from reading them before the wait.
Values lower(Builder &b, ThreadWgmmaWaitOp op) {
  NVVM::WgmmaWaitGroupSyncOp::create(b, op.getPending());
  if (op.getInputs().empty())
    return {};
  Instruction ptx(b);
  ptx.results(op.getResultTypes());
  for (auto [i, sum] : llvm::enumerate(op.getInputs()))
    ptx.preset(i, sum);
  return ptx.emit("");
}

Values lower(Builder &b, ThreadRegistersOp op) {
  const bool grows =
      op.getCount() > getInteger(op->getParentOfType<gpu::GPUFuncOp>(), attr::maxRegisters);
  NVVM::SetMaxRegisterOp::create(b, op.getCount(),
                                 grows ? NVVM::SetMaxRegisterAction::increase
                                       : NVVM::SetMaxRegisterAction::decrease);
  return {};
}

} // namespace

std::optional<Values> lowerMatrixOpToNvvm(Builder &b, Operation *op, unsigned arch) {
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case([&](ThreadMbarrierOp typed) { return lower(b, typed, arch); })
      .Case<ThreadCopyOp, ThreadCopyBoxOp, ThreadElectOp, ThreadFenceOp, ThreadLoadMatrixOp,
            ThreadMmaOp, ThreadWgmmaOp, ThreadWgmmaWaitOp, ThreadRegistersOp>(
          [&](auto typed) { return lower(b, typed); })
      .Default(std::nullopt);
}

} // namespace tile::ir
