#include "TileToGpu/GpuFunction.h"
#include "TileToGpu/Schedule.h"
#include "tile/Analysis/Carried.h"
#include "tile/Analysis/KernelSummary.h"
#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {

#define GEN_PASS_DEF_DISTRIBUTEPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

/// LLVM takes a space for a constraint, and expects the clobbers last.
std::string tidyConstraints(StringRef text) {
  SmallVector<StringRef> registers, clobbers;
  for (StringRef constraint : llvm::split(text, ','))
    (constraint.contains('~') ? clobbers : registers).push_back(constraint.trim());
  registers.append(clobbers);
  return llvm::join(registers, ",");
}

void lowerInlineAsm(Program &program, InlineAsmOp op) {
  Builder b(op);
  const std::string constraints = tidyConstraints(op.getConstraints());
  const SmallVector<uint32_t> registers = Program::getRegisters(program.layoutOf(op.getResult(0)));
  for (size_t first = 0; first < registers.size(); first += op.getPack()) {
    const ArrayRef<uint32_t> group = ArrayRef(registers).drop_front(first).take_front(op.getPack());
    SmallVector<Value> operands;
    for (Value input : op.getInputs()) {
      const unsigned bits = getElementBits(input.getType());
      const SmallVector<Type> types = op.getRegisterTypes(input.getType());
      const size_t start = operands.size(), perRegister = op.getPack() / types.size();
      llvm::append_range(operands, llvm::map_range(types, [&](Type type) { return b.zero(type); }));
      for (auto [i, index] : llvm::enumerate(group)) {
        Value &word = operands[start + i / perRegister];
        word = b.bitOr(word, b.shift(b.resize(b.toBits(program.get(input, index)),
                                              getElementBits(word.getType()), false),
                                     static_cast<int>(i % perRegister * bits)));
      }
    }
    SmallVector<Type> types;
    for (Type type : op.getResultTypes())
      types.append(op.getRegisterTypes(type));
    const SmallVector<Value> words =
        emitPtx(b, op.getText(), constraints, types, operands, op.getPure());

    size_t start = 0;
    for (Value output : op.getOutputs()) {
      const unsigned bits = getElementBits(output.getType());
      const size_t count = op.getRegisterTypes(output.getType()).size(),
                   perRegister = op.getPack() / count;
      for (auto [i, index] : llvm::enumerate(group))
        program.set(output, index,
                    fromStored(b,
                               b.shift(words[start + i / perRegister],
                                       -static_cast<int>(i % perRegister * bits)),
                               getLoweredElement(output.getType())));
      start += count;
    }
  }
  program.replaced.insert(op);
}

void lowerPrint(Program &program, PrintOp op) {
  Builder b(op);
  const Layout layout =
      program.layoutOf(op.getInputs().empty() ? program.thread : op.getInputs().front());
  b.when(program.isFirstCopy(b, layout), [&] {
    for (uint32_t index : Program::getRegisters(layout))
      gpu::PrintfOp::create(b, op.getFormatAttr(), program.get(op.getInputs(), index));
  });
  program.replaced.insert(op);
}

class Distributor {
public:
  Distributor(Program &program, Channels &channels, Companions registers)
      : program(program), channels(channels), registers(std::move(registers)) {}

  LogicalResult visit(Block &block) {
    const DenseMap<Operation *, LoadGroup> groups = scheduleLoads(block);
    const auto ops = llvm::to_vector(llvm::make_pointer_range(block));
    for (const auto *next = ops.begin(); next != ops.end();) {
      const LoadGroup group = groups.lookup(*next);
      const auto *end = group.slicedUntil ? std::find(next, ops.end(), group.slicedUntil) + 1
                                          : next + std::max<size_t>(group.loads.size(), 1);
      if (failed(group.slicedUntil     ? lowerInSlices(group, {next, end})
                 : group.loads.empty() ? lower(*next)
                                       : lowerLoads(program, group.loads.back(), group.loads)))
        return failure();
      next = end;
    }
    return success();
  }

private:
  void lowerArithmetic(Operation *op, Operation *before, Slice slice) {
    if (op->getNumResults() == 0 || !isTile(op->getResult(0)) || program.isOnDemand(op))
      return;
    Builder b(op->getLoc(), before);
    for (uint32_t index : Program::getRegisters(program.layoutOf(op->getResult(0))))
      if (slice.contains(index))
        for (auto [tile, scalar] : llvm::zip(
                 op->getResults(),
                 lowerElementwise(b, op, program.get(op->getOperands(), index), b.getI1Type())))
          program.set(tile, index, scalar);
  }

  LogicalResult lowerInSlices(const LoadGroup &group, ArrayRef<Operation *> ops) {
    constexpr size_t sliceRegisterBits = 3;
    const BitMap registers = program.layoutOf(group.loads.front()->getResult(0)).registers;
    const uint32_t bits =
        imageOf(ArrayRef(registers).drop_front(std::min(registers.size(), sliceRegisterBits)));
    for (uint32_t value : getSubsets(bits)) {
      if (failed(lowerLoads(program, group.slicedUntil, group.loads, {bits, value})))
        return failure();
      for (Operation *op : ops.drop_front(group.loads.size()))
        lowerArithmetic(op, group.slicedUntil, {bits, value});
      if (failed(lowerStore(program, group.slicedUntil, {bits, value})))
        return failure();
    }
    return success();
  }

  LogicalResult lower(Operation *op) {
    if (auto store = dyn_cast<StoreOp>(op))
      return lowerStore(program, store);
    if (auto atomic = dyn_cast<AtomicOp>(op))
      return lowerAtomic(program, atomic);
    if (auto send = dyn_cast<SendOp>(op))
      return channels.lowerSend(program, send);
    if (isControlFlow(op))
      return lowerControlFlow(op);
    Builder b(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case([](LoadOp) { /* It is in no group, so its `tile.send` lowers it. */ })
        .Case([&](MmaOp product) { lowerMma(program, product); })
        .Case([&](MmaWaitOp wait) { lowerMmaWait(program, wait); })
        .Case([&](StashOp stash) { lowerStash(program, stash); })
        .Case([&](UnstashOp unstash) { lowerUnstash(program, unstash); })
        .Case([&](ReceiveOp receive) { channels.lowerReceive(receive); })
        .Case([&](ReleaseOp release) { channels.lowerRelease(release); })
        .Case([&](TurnOp turn) { channels.lowerTurn(turn); })
        .Case([&](ReduceOp reduce) { lowerReduce(program, reduce); })
        .Case([&](ScanOp scan) { lowerScan(program, scan); })
        .Case([&](InlineAsmOp ptx) { lowerInlineAsm(program, ptx); })
        .Case([&](PrintOp print) { lowerPrint(program, print); })
        .Case([&](ConvertLayoutOp convert) {
          const Value from = convert.getSource(), to = convert.getResult();
          program.setHeld(to, exchange(program, b, program.getHeld(from), program.layoutOf(from),
                                       program.layoutOf(to)));
        })
        .Case([&](ScratchOp scratch) {
          const Allocation memory =
              program.allocate(b, uint64_t{scratch.getElements()} * getPointeeBytes(scratch));
          program.set(scratch, 0, PtrCastOp::create(b, scratch.getType(), memory.address));
          program.scratchSpaces[scratch] = memory.space;
        })
        .Default([&](auto) { lowerArithmetic(op, op, {}); });
    return success();
  }

  LogicalResult lowerControlFlow(Operation *op) {
    SmallVector<Carried> variables = getCarried(op);
    llvm::erase_if(variables,
                   [](const Carried &variable) { return !isTile(variable.targets().front()); });
    for (const Carried &variable : variables)
      for (Value target : variable.targets())
        for (auto [index, scalar] :
             llvm::zip(Program::getRegisters(program.layoutOf(target)), registers[target]))
          program.set(target, index, scalar);
    for (Region &region : op->getRegions())
      if (!region.empty() && failed(visit(region.front())))
        return failure();
    for (const Carried &variable : variables) {
      const Value target = variable.targets().front();
      for (auto [index, scalar] :
           llvm::zip(Program::getRegisters(program.layoutOf(target)), registers[target]))
        for (auto [from, to] : llvm::zip(variable.sources(), Carried::of(scalar)->sources()))
          to->set(program.get(from->get(), index));
    }
    return success();
  }

  Program &program;
  Channels &channels;
  /// The scalar variables that stand for each tile variable.
  Companions registers;
};

/// Gives each tile variable a scalar variable for each register.
Companions prepare(func::FuncOp kernel) {
  lowerMaskTests(kernel);
  Companions registers;
  kernel.walk([&](Operation *op) {
    addCompanions(
        op,
        [](Carried variable) {
          const std::optional<Layout> layout = getLayout(variable.type());
          return SmallVector<Type>(layout ? layout->registerCount() : 0,
                                   getLoweredElement(variable.type()));
        },
        registers);
  });
  return registers;
}

/// An op becomes one for each of a thread's elements, and all of those have to fit in memory.
LogicalResult verifySize(func::FuncOp kernel) {
  constexpr size_t maxThreadOps = 1'000'000;
  size_t count = 0;
  kernel.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      count += getLayout(type).value_or(Layout()).registerCount();
  });
  return count <= maxThreadOps ? success()
                               : kernel.emitError()
                                     << "each thread would have more than the limit of "
                                     << maxThreadOps << " operations";
}

/// Checks what no single op's verifier can.
LogicalResult verifyTeam(func::FuncOp kernel, func::FuncOp loader) {
  if (failed(verifyKernel(kernel, Layouts::Present)) || failed(verifyAllocated(kernel)) ||
      (loader && failed(verifyKernel(loader, Layouts::Present))))
    return failure();
  if (containsOp<DotOp, ScratchDotOp, SendOp>(kernel) ||
      (loader &&
       containsOp<DotOp, ScratchDotOp, MmaOp, StashOp, ReceiveOp, ReleaseOp, TurnOp>(loader)))
    return kernel.emitError("the dots are not as tile-plan-dots and tile-stream-loads leave them");
  if (containsOp<TurnOp>(kernel) && getInteger(kernel, attr::threads) <= 1 << warpgroupBits)
    return kernel.emitError("it takes two warpgroups to take turns");
  if (loader ? loader.getArgumentTypes() != kernel.getArgumentTypes() ||
                   getInteger(loader, attr::threads) < 1 << laneBits ||
                   getInteger(loader, attr::threads) > getInteger(kernel, attr::threads)
             : containsOp<ReceiveOp, TurnOp>(kernel))
    return kernel.emitError("channels need a loader with the kernel's arguments, and with at least "
                            "a warp and at most the kernel's threads");
  return success();
}

LogicalResult distribute(func::FuncOp kernel, gpu::GPUModuleOp module) {
  const auto name = kernel->getAttrOfType<FlatSymbolRefAttr>(attr::loader);
  const auto loader =
      name ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(kernel, name) : nullptr;
  if (failed(verifyTeam(kernel, loader)) || failed(verifySize(kernel)))
    return failure();
  const bool waits = describeKernel(kernel).waits;
  Companions registers = prepare(kernel);
  Program program(kernel);
  Channels channels(program);
  if (failed(Distributor(program, channels, std::move(registers)).visit(kernel.front())))
    return failure();
  if (!loader)
    return makeGpuFunction(program, module, waits), success();

  registers = prepare(loader);
  Program loading(loader, &program);
  if (failed(Distributor(loading, channels, std::move(registers)).visit(loading.kernel.front())))
    return failure();
  channels.finish(loading);
  makeGpuFunction(program, loading, channels, module);
  return success();
}

struct DistributePass : impl::DistributePassBase<DistributePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto kernels = llvm::to_vector(module.getOps<func::FuncOp>());
    llvm::erase_if(kernels,
                   [](func::FuncOp one) { return one.isPrivate() && containsOp<SendOp>(one); });
    if (kernels.empty()) {
      module.emitError("there is no kernel to distribute");
      return signalPassFailure();
    }
    Builder b = Builder(module.getLoc(), &getContext());
    b.setInsertionPointToEnd(module.getBody());
    auto gpuModule = gpu::GPUModuleOp::create(b, "kernels");
    for (func::FuncOp kernel : kernels)
      if (failed(distribute(kernel, gpuModule)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace tile::ir
