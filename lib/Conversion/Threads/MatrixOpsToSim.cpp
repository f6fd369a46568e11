// Each instruction is a call of the simulator, which reads and writes its registers in an array.
#include "Common/Registers.h"
#include "Threads/MatrixOps.h"
#include "tile/Runtime/HostCalls.h"

namespace tile::ir {
namespace {

using Values = SmallVector<Value>;

class Lowering {
public:
  Lowering(Builder &b, SiteTable &sites) : b(b), sites(sites) {}

  Values lower(ThreadCopyOp op) {
    return call("copy", {op.getTarget(), op.getSource(), op.getBytes(), b.i32(op.getSize())});
  }

  Values lower(ThreadCopyBoxOp op) {
    const Value maps =
        loadField(b, getRegisters(op), offsetof(host::SimRegisters, tensorMaps), b.getI64Type());
    return call("copy_box", {op.getTarget(), op.getMbarrier(),
                             toPointer(b, b.add(maps, int64_t{op.getMap()} * TensorMap::bytes)),
                             op.getX(), op.getY(), op.getLow(), op.getHigh()});
  }

  Values lower(ThreadElectOp op) {
    const Value thread =
        loadField(b, getRegisters(op), offsetof(host::SimRegisters, threadId), b.getI32Type());
    return {b.equal(b.bitAnd(thread, (1 << laneBits) - 1), 0)};
  }

  Values lower(ThreadMbarrierOp op) {
    auto branch = scf::IfOp::create(b, op.getPredicate());
    b.setInsertionPointToStart(branch.thenBlock());
    return call("mbarrier",
                {b.i32(static_cast<int64_t>(op.getAction())), op.getAddress(), op.getValue()});
  }

  Values lower(ThreadLoadMatrixOp op) {
    allocate(op, op.getNumResults());
    call("load_matrix",
         {words, b.i32(op.getNumResults()), b.i32(op.getTranspose()), op.getAddress()});
    return read(0, op.getResultTypes());
  }

  Values lower(ThreadMmaOp op) {
    allocate(op, op.getNumOperands());
    write(0, op.getInputs());
    call("mma", {words, name(op.getElement())});
    return read(op.getNumOperands() - op.getNumResults(), op.getResultTypes());
  }

  Values lower(ThreadWgmmaOp op) {
    constexpr size_t wordsOfA = 4;
    allocate(op, wordsOfA + op.getNumResults());
    write(wordsOfA,
          op.getAddends().empty() ? Values(op.getNumResults(), b.i32(0)) : Values(op.getAddends()));
    const bool takesWords = op.getA().size() != op.getB().size();
    const int flags = (op.getRowsAreFast() ? host::RowsAreFast : 0) |
                      (op.getColumnsAreFast() ? host::ColumnsAreFast : 0) |
                      (takesWords ? host::TakesWords : 0);
    for (auto [step, descriptor] : llvm::enumerate(op.getB())) {
      if (takesWords)
        write(0, op.getA().slice(wordsOfA * step, wordsOfA));
      call("wgmma",
           {words, b.i32(op.getNumResults()), name(op.getElementA()), name(op.getElementB()),
            takesWords ? b.i64(0) : op.getA()[step], descriptor, b.i32(flags)});
    }
    return read(wordsOfA, op.getResultTypes());
  }

private:
  static Value getRegisters(Operation *op) {
    return op->getParentOfType<func::FuncOp>().getArgument(1);
  }

  Values call(StringRef function, Values operands) {
    operands.push_back(b.i32(sites.add(b.getLoc())));
    callExternal(b, ("tile_sim_" + function).str(), nullptr, operands);
    return {};
  }

  Value name(Type element) {
    return b.i32(static_cast<int64_t>(toParameterType(element).value_or(ParameterType()).dtype));
  }

  void allocate(Operation *op, int64_t count) {
    Builder atStart(&op->getParentOfType<func::FuncOp>().front().front());
    words = LLVM::AllocaOp::create(atStart, LLVM::LLVMPointerType::get(b.getContext()),
                                   b.getI32Type(), atStart.i32(count));
  }
  void write(size_t first, ValueRange values) {
    for (auto [i, value] : llvm::enumerate(values))
      LLVM::StoreOp::create(b, value, locateField(b, words, sizeof(uint32_t) * (first + i)));
  }
  Values read(size_t first, TypeRange types) {
    return llvm::map_to_vector(llvm::seq(types.size()), [&](size_t i) {
      return loadField(b, words, sizeof(uint32_t) * (first + i), types[i]);
    });
  }

  Builder &b;
  SiteTable &sites;
  Value words;
};

} // namespace

std::optional<Values> lowerMatrixOpToSim(Builder &b, Operation *op, SiteTable &sites) {
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case<ThreadCopyOp, ThreadCopyBoxOp, ThreadElectOp, ThreadMbarrierOp, ThreadLoadMatrixOp,
            ThreadMmaOp, ThreadWgmmaOp>([&](auto typed) { return Lowering(b, sites).lower(typed); })
      // Nothing runs in the background here.
      .Case<ThreadFenceOp, ThreadWgmmaWaitOp, ThreadRegistersOp>(
          [&](auto) { return Values(op->getOperands()); })
      .Default(std::nullopt);
}

} // namespace tile::ir
