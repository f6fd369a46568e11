// A kernel and its loader become the two sides of one branch on the warp's number.
#include "TileToGpu/GpuFunction.h"
#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

/// The registers of a thread at the start, and then in the kernel and in its loader.
struct RegisterSplit {
  unsigned start, kernel, loader;
};

/// All threads of a block start with as many registers, which is too few for large sums. With
/// `wgmma`'s architecture, the loader can hand some of its own over.
std::optional<RegisterSplit> splitRegisters(Program &program) {
  if (!program.usesWarpgroups || program.threadBits == warpgroupBits)
    return std::nullopt;
  constexpr unsigned inAll = 512, unit = 8, otherRegisters = 56, leastOfLoader = 32;
  DenseMap<Block *, unsigned> held;
  unsigned most = 0;
  program.kernel.walk([&](MmaOp op) {
    unsigned &count = held[op->getBlock()];
    count += program.layoutOf(op).registerCount() + program.layoutOf(op.getA()).registerCount() / 2;
    most = std::max(most, count);
  });
  const unsigned groups = 1 << (program.threadBits - warpgroupBits),
                 start = llvm::alignDown(inAll / (groups + 1), unit), total = start * (groups + 1);
  const unsigned kernel =
      llvm::alignDown(std::min(most + otherRegisters, (total - leastOfLoader) / groups), unit);
  if (kernel <= start)
    return std::nullopt;
  return RegisterSplit{start, kernel, total - groups * kernel};
}

/// Moves the loader into the kernel's function, where it gets the threads behind the kernel's.
void joinLoader(Program &program, Program &loader, const Channels &channels,
                std::optional<RegisterSplit> registers) {
  Block &body = program.kernel.front();
  Operation *first = &body.front();
  Builder b(program.kernel.getLoc(), first);
  const Value thread = query<gpu::ThreadIdOp>(b, 0);
  channels.initialize(b, thread, 1 << loader.threadBits);
  BarrierOp::create(b);
  // The assembler knows that a shuffled value is the same in a whole warp.
  const Value warp = program.shuffle(b, ShuffleMode::Index, thread, b.i32(0));
  auto branch =
      scf::IfOp::create(b, b.compare(Builder::Predicate::ult, warp, 1 << program.threadBits), true);
  moveRest(first, branch.thenBlock());
  moveRest(&loader.kernel.front().front(), branch.elseBlock());
  for (auto [from, to] : llvm::zip(loader.kernel.getArguments(), body.getArguments()))
    from.replaceAllUsesWith(to);
  b.setInsertionPoint(branch.elseYield());
  ThreadFenceOp::create(b, Fence::Copies);

  for (auto [team, region] : llvm::enumerate(branch->getRegions())) {
    region.walk([&](BarrierOp barrier) {
      if (barrier.getThreads())
        return;
      barrier.setTeam(team + 1);
      barrier.setThreads(1 << (team ? loader : program).threadBits);
    });
    for (auto variable : llvm::to_vector(region.getOps<LLVM::AllocaOp>())) {
      variable->moveBefore(&body.front());
      variable->setOperand(0, Builder(variable).i32(1));
    }
    b.setInsertionPointToStart(&region.front());
    if (registers)
      ThreadRegistersOp::create(b, team ? registers->loader : registers->kernel);
  }
  if (registers)
    setInteger(program.kernel, attr::maxRegisters, registers->start);
  loader.kernel.erase();
}

} // namespace

void makeGpuFunction(Program &program, Program &loader, const Channels &channels,
                     gpu::GPUModuleOp module) {
  program.sharedBytes = loader.sharedBytes;
  program.workspaceBytes = loader.workspaceBytes;
  if (program.workspaceBytes)
    program.kernel->removeAttr(attr::persistent);
  const std::optional<RegisterSplit> registers = splitRegisters(program);
  for (Program *team : {&program, &loader})
    frame(*team, 1, program.kernel->hasAttr(attr::persistent));
  joinLoader(program, loader, channels, registers);
  if (!channels.tensorMaps.empty()) {
    setTensorMaps(program.kernel, channels.tensorMaps);
    Builder b(program.kernel);
    Block &body = program.kernel.front();
    Value(channels.mapBase).replaceAllUsesWith(body.addArgument(b.getI64Type(), b.getLoc()));
    channels.mapBase.getDefiningOp()->erase();
    body.addArgument(LLVM::LLVMPointerType::get(b.getContext()), b.getLoc());
  }
  moveToGpuFunction(program, module, (1 << program.threadBits) + (1 << loader.threadBits), 1);
}

} // namespace tile::ir
