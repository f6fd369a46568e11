#include "Common/Host.h"
#include "TileToCpu/Vectors.h"
#include "tile/Analysis/Carried.h"

namespace tile::ir {

#define GEN_PASS_DEF_VECTORIZEPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

class Vectorizer {
public:
  Vectorizer(func::FuncOp kernel, Companions companions, unsigned cpuLevel)
      : kernel(kernel), companions(std::move(companions)), vectors(kernel), cpuLevel(cpuLevel) {}

  LogicalResult run() {
    if (failed(visit(kernel.front())))
      return failure();
    wrapInProgramLoop();
    return success();
  }

private:
  LogicalResult visit(Block &block) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (isa<InlineAsmOp>(op))
        return op->emitError("inline PTX runs only on the cuda device");
      if (isControlFlow(op) && failed(visitControlFlow(op)))
        return failure();
      if (!vectors.isOnDemand(op))
        vectorize(op);
    }
    return success();
  }

  void vectorize(Operation *op) {
    Builder b(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](LoadOp load) { vectorizeLoad(vectors, load); })
        .Case([&](StoreOp store) { vectorizeStore(vectors, store); })
        .Case([&](ReduceOp reduce) { vectorizeReduce(vectors, reduce); })
        .Case([&](ScratchDotOp dot) { vectorizeDot(vectors, dot, cpuLevel); })
        .Case([&](ScanOp scan) { vectorizeScan(vectors, scan); })
        .Case([&](AtomicOp atomic) { vectorizeAtomic(vectors, atomic); })
        .Case([&](BarrierOp) { vectors.replaced.insert(op); })
        .Case([&](PrintOp print) {
          for (uint32_t index :
               llvm::seq(print.getInputs().empty() ? 1 : 1U << getIndexBits(print.getOperand(0))))
            gpu::PrintfOp::create(b, print.getFormatAttr(), vectors.get(print.getInputs(), index));
          vectors.replaced.insert(op);
        })
        .Default([&](auto) {
          if (op->hasTrait<OpTrait::Elementwise>() && isTile(op->getResult(0)))
            for (auto [tile, vector] : llvm::zip(op->getResults(), vectors.compute(b, op)))
              vectors.setVector(b, tile, vector);
        });
  }

  LogicalResult visitControlFlow(Operation *op) {
    Builder b(op);
    SmallVector<Carried> variables = getCarried(op);
    llvm::erase_if(variables,
                   [](const Carried &variable) { return !isTile(variable.targets().front()); });
    for (const Carried &variable : variables)
      for (Value target : variable.targets())
        vectors.setVector(b, target, companions[target].front());
    for (Region &region : op->getRegions())
      if (!region.empty() && failed(visit(region.front())))
        return failure();
    for (const Carried &variable : variables)
      for (auto [from, to] :
           llvm::zip(variable.sources(),
                     Carried::of(companions[variable.targets().front()].front())->sources()))
        to->set(vectors.getVector(b, from->get()));
    return success();
  }

  /// Makes the `host::CpuEntry`, and erases the kernel.
  void wrapInProgramLoop() {
    Builder b(kernel);
    const Type pointer = LLVM::LLVMPointerType::get(b.getContext()), i32 = b.getI32Type(),
               i64 = b.getI64Type();
    auto entry = func::FuncOp::create(b, getHostEntryName(kernel.getName()),
                                      b.getFunctionType({pointer, i64, i64, i64}, {}));
    b.setInsertionPointToStart(entry.addEntryBlock());
    const Value begin = entry.getArgument(1), end = entry.getArgument(2),
                scratch = entry.getArgument(3);

    PackedReader packed(entry.getArgument(0));
    const auto arguments = llvm::map_to_vector(kernel.getArgumentTypes(), [&](Type type) {
      return packed.read(b, getLoweredElement(type));
    });
    const Value status = packed.read(b, i64);
    packed.read(b, i64);
    std::array<Value, 3> programs, first;
    Value rest = begin;
    for (unsigned axis : llvm::seq(3)) {
      programs[axis] = packed.read(b, i32);
      first[axis] =
          b.resize(b.make<arith::RemUIOp>(rest, b.resize(programs[axis], 64, false)), 32, false);
      rest = b.make<arith::DivUIOp>(rest, b.resize(programs[axis], 64, false));
    }

    auto loop = scf::ForOp::create(b, begin, end, b.i64(1), first);
    const ValueRange ids = loop.getRegionIterArgs();
    b.setInsertionPointToStart(loop.getBody());
    // Counting on from the last program saves two divisions.
    SmallVector<Value> next;
    Value carry = b.boolean(true);
    for (unsigned axis : llvm::seq(3)) {
      const Value raised = b.add(ids[axis], b.resize(carry, 32, false));
      carry = b.equal(raised, programs[axis]);
      next.push_back(b.select(carry, b.i32(0), raised));
    }
    scf::YieldOp::create(b, next);

    vectors.lowerGridOps(kernel, ids, programs, status);
    int64_t scratchBytes = 0;
    kernel.walk([&](ScratchOp memory) {
      vectors.set(memory, 0, Builder(memory).add(scratch, scratchBytes));
      scratchBytes += llvm::alignTo<64>(uint64_t{memory.getElements()} * getPointeeBytes(memory));
    });
    Block &body = kernel.front();
    loop.getBody()->getOperations().splice(loop.getBody()->begin(), body.getOperations(),
                                           body.begin(), body.getTerminator()->getIterator());
    for (auto [from, to] : llvm::zip(body.getArguments(), arguments))
      from.replaceAllUsesWith(to);
    b.setInsertionPointAfter(loop);
    func::ReturnOp::create(b);
    kernel.erase();

    setInteger(entry, attr::workspaceBytes, scratchBytes);
    vectors.finish(entry);
    lowerScalarOps(entry);
  }

  func::FuncOp kernel;
  /// The vector variable that stands for each tile variable.
  Companions companions;
  Vectors vectors;
  const unsigned cpuLevel;
};

LogicalResult vectorize(func::FuncOp kernel, unsigned cpuLevel) {
  constexpr unsigned maxVectorBits = 8;
  if (failed(verifyKernel(kernel, Layouts::Absent)))
    return failure();
  const WalkResult sizes = kernel.walk([](Operation *op) -> WalkResult {
    if (isa<DotOp, MmaOp, MmaWaitOp, StashOp, SendOp, ReceiveOp, ReleaseOp, TurnOp>(op))
      return op->emitError("the CPU needs its dots as tile-stage-dots leaves them");
    if (llvm::any_of(op->getResults(),
                     [](Value result) { return getIndexBits(result) > maxVectorBits; }))
      return op->emitError("the tile is too large for a vector; run tile-strip-mine first");
    return success();
  });
  if (sizes.wasInterrupted())
    return failure();

  lowerMaskTests(kernel);
  Companions companions;
  kernel.walk([&](Operation *op) {
    addCompanions(
        op,
        [](Carried variable) {
          return SmallVector<Type>(isTile(variable.targets().front()) ? 1 : 0,
                                   getVectorType(variable.type()));
        },
        companions);
  });
  return Vectorizer(kernel, std::move(companions), cpuLevel).run();
}

struct VectorizePass : impl::VectorizePassBase<VectorizePass> {
  using Base::Base;

  void runOnOperation() override {
    for (func::FuncOp kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (failed(vectorize(kernel, cpuLevelOf({DeviceKind::Cpu, cpuLevel}))))
        return signalPassFailure();
  }
};

} // namespace
} // namespace tile::ir
