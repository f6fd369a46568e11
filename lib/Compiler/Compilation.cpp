#include "Compilation.h"

#include "Descriptor.h"
#include "Limits.h"
#include "tile/Analysis/Bounds.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Analysis/KernelSummary.h"
#include "tile/Analysis/Remarks.h"
#include "tile/Conversion/Passes.h"
#include "tile/Runtime/Backend.h"
#include "tile/Runtime/Stack.h"
#include "tile/Target/Host.h"
#include "tile/Target/Ptx.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile::ir {
namespace {

template <typename Op> Op getFirst(ModuleOp module) { return *module.getOps<Op>().begin(); }

} // namespace

Instance::Instance(std::shared_ptr<Source> origin, const KernelSource &kernel,
                   const Signature &signature)
    : source(std::move(origin)),
      context(source->timer.time("start MLIR", [&] { return source->chooseContext(); })),
      module(source->timer.time("evaluate",
                                [&] { return source->emit(*context, kernel, signature); })) {
  source->timer.time("verify", [&] { source->require([&] { return verify(*module); }); });
  // What is dead must not count as a use of an argument.
  source->runPasses(*module, [](OpPassManager &passes) {
    passes.addNestedPass<func::FuncOp>(createSimplifyPass());
  });
  const auto function = getFirst<func::FuncOp>(*module);
  stackBytes = checkKernelLimits(*source, function);
  required = getAssumptions(function);
  uses = findArgumentUses(function);
  maxSmallGrid = getMaxSmallGrid(function);
  ArgumentUse *use = uses.data();
  for (auto [parameter, binding] : llvm::zip(kernel.parameters, signature.bindings)) {
    if (!std::holds_alternative<ParameterType>(binding))
      continue;
    if (!parameter.specialize)
      *use = {.isWritten = use->isWritten};
    ++use;
  }
}

AccessNumbers Instance::findUnproved(ArrayRef<const Argument *> arguments, const Grid &grid) const {
  const auto kernel = getFirst<func::FuncOp>(*module);
  AccessNumbers unproved;
  for (auto [number, access] : llvm::enumerate(findOuterAccesses(kernel))) {
    const SmallVector<Value, 2> buffers = findBuffers(access.getPointer());
    const Value *bare = llvm::find_if(buffers, [&](Value buffer) {
      return !buffer ||
             arguments[cast<BlockArgument>(buffer).getArgNumber()]->kind == Argument::Kind::Pointer;
    });
    if (bare == buffers.end() && !isProvedInside(access, arguments, grid))
      unproved.push_back(number);
    if (bare == buffers.end() || !unchecked.insert(*bare).second)
      continue;
    const Site site = source->locate(
        access.getLoc(),
        *bare ? "'" + getArgumentName(kernel, cast<BlockArgument>(*bare).getArgNumber()) +
                    "', a bare pointer,"
              : "pointers made from integers");
    source->frontend.log(site.position + ": warning: accesses through " + site.message +
                         " are unchecked" + site.context);
  }
  return unproved;
}

OwningOpRef<ModuleOp> Instance::lower(const Assumptions &assumptions, const Target &target,
                                      Stage stage, LaunchDescriptor &descriptor) const {
  OwningOpRef<ModuleOp> variant = module.get().clone();
  addAssumptions(getFirst<func::FuncOp>(*variant), assumptions);
  if (!assumptions.unproved.empty())
    source->runPasses(*variant, [&](OpPassManager &passes) {
      passes.addNestedPass<func::FuncOp>(
          createCheckBoundsPass({.only = llvm::to_vector_of<unsigned>(assumptions.unproved)}));
    });
  descriptor = describeKernel(getFirst<func::FuncOp>(*variant));
  if (stage == Stage::Tile)
    return variant;

  const unsigned arch = target.kind == DeviceKind::Cuda ? getPtxArch(target.arch) : 0;
  source->runPasses(*variant, [&](OpPassManager &passes) {
    buildOptimizePipeline(passes);
    if (target.kind == DeviceKind::Cpu)
      return buildCpuPipeline(passes, cpuLevelOf(target));
    buildGpuPipeline(passes, target.arch);
    if (stage != Stage::Gpu)
      target.kind == DeviceKind::Sim ? buildSimPipeline(passes) : buildNvvmPipeline(passes, arch);
  });
  readGeometry(*variant, descriptor);
  descriptor.awaitsPredecessor = arch >= dependentLaunchArch;
  descriptor.needsOwnArch = needsOwnArch(*variant);
  for (auto [location, message] : getSites(*variant))
    descriptor.sites.push_back(source->locate(location, message));
  return variant;
}

CompiledKernel Instance::compile(const Assumptions &assumptions, const Target &target) const {
  CompiledKernel kernel;
  auto generate = [&] {
    const OwningOpRef<ModuleOp> variant = lower(assumptions, target, Stage::Ptx, kernel.descriptor);
    if (target.kind == DeviceKind::Cuda)
      kernel.ptx = emitPtx(getFirst<gpu::GPUModuleOp>(*variant), target.arch, source->timer);
    else
      kernel.binary = emitHostObject(*variant, cpuLevelOf(target), source->timer);
  };
  withLargeStack(generate, stackBytes);
  return kernel;
}

std::string Instance::explain(const Assumptions &assumptions, const Target &target) const {
  LaunchDescriptor descriptor;
  const OwningOpRef<ModuleOp> variant = lower(assumptions, target, Stage::Tile, descriptor);
  source->runPasses(*variant, [&](OpPassManager &passes) {
    buildOptimizePipeline(passes);
    buildLayoutPipeline(passes, target.arch);
  });
  SmallVector<Remark> remarks;
  for (func::FuncOp function : variant.get().getOps<func::FuncOp>())
    remarks.append(findSlowSpots(function));

  const Location whole = getFirst<func::FuncOp>(*variant).getLoc();
  try {
    if (const size_t bytes = countSpilledBytes(compile(assumptions, target).ptx, target.arch))
      remarks.push_back({whole, llvm::formatv("each thread spills {0} bytes of registers to "
                                              "memory; smaller tiles or more warps need fewer",
                                              bytes)});
  } catch (const NoAssembler &) { // NOLINT(bugprone-empty-catch): only it knows of spills.
  }
  // An unrolled or versioned op would say the same several times.
  llvm::StringSet<> said;
  std::string text;
  for (const Remark &remark : remarks)
    if (const Site site = source->locate(remark.location, remark.message);
        said.insert(site.position + site.message).second)
      text += site.position + ": remark: " + site.message + site.context + "\n";
  return text;
}

std::string Instance::emit(const Assumptions &assumptions, const Target &target,
                           Stage stage) const {
  if (target.kind != DeviceKind::Cuda && stage != Stage::Tile && stage != Stage::Llvm)
    throw Error("code for the host has only the stages 'tile' and 'llvm'");
  return withLargeStack(
      [&] {
        return stage == Stage::Remarks ? explain(assumptions, target)
                                       : print(assumptions, target, stage);
      },
      stackBytes);
}

std::string Instance::print(const Assumptions &assumptions, const Target &target,
                            Stage stage) const {
  const bool isCuda = target.kind == DeviceKind::Cuda;
  LaunchDescriptor descriptor;
  const OwningOpRef<ModuleOp> variant = lower(assumptions, target, stage, descriptor);
  switch (stage) {
  case Stage::Llvm:
    return isCuda ? emitGpuLlvm(getFirst<gpu::GPUModuleOp>(*variant), target.arch)
                  : emitHostLlvm(*variant, cpuLevelOf(target));
  case Stage::Ptx:
    return emitPtx(getFirst<gpu::GPUModuleOp>(*variant), target.arch, source->timer);
  case Stage::Cubin: {
    const std::string ptx =
        emitPtx(getFirst<gpu::GPUModuleOp>(*variant), target.arch, source->timer);
    return source->timer.time("assemble", [&] { return assemblePtx(ptx, target.arch); });
  }
  case Stage::Descriptor:
    return toJson(descriptor);
  default:
    std::string text;
    llvm::raw_string_ostream stream(text);
    variant.get().print(stream);
    return StringRef(text).rtrim().str() + "\n";
  }
}

} // namespace tile::ir
