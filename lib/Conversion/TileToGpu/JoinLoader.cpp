// A kernel and its loader become the two sides of one branch on the warp's number.
#include "TileToGpu/GpuFunction.h"
#include "tile/Analysis/Occupancy.h"

namespace tile::ir {
namespace {

/// Nothing if the assembler is best left to choose.
std::optional<RegisterSplit> splitRegisters(const Program &program, LoaderWork work) {
  if (!program.usesWarpgroups)
    return std::nullopt;
  const Occupancy occupancy(program.kernel, work);
  const unsigned blocks = occupancy.countBlocks(program.sharedBytes);
  const RegisterSplit split = occupancy.splitRegisters(blocks);
  return blocks > 1 || split.kernel > split.start ? std::optional(split) : std::nullopt;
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
    if (registers && registers->kernel > registers->start)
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
  const std::optional<RegisterSplit> registers = splitRegisters(program, channels.loaderWork);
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
