// The passes that lead from tile IR to the code of a target.
include "mlir/Pass/PassBase.td"

class Tile_ConversionPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::tile::ir::TileDialect", "::mlir::cf::ControlFlowDialect", "::mlir::gpu::GPUDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def DistributePass : Tile_ConversionPass<"tile-distribute"> {
  let summary = "Turn each kernel into the `gpu.func` that one thread runs";
  let description = [{
    Expects layouts and barriers. A tile becomes one scalar for each register. A masked access moves
    a whole vector where the mask covers it, and goes element by element only in the threads at its
    edge. Afterwards pointers are `i64`, the hidden arguments follow the kernel's own, and the
    function says how many threads, programs a block and bytes of shared memory it takes.
  }];
}

def VectorizePass : Tile_ConversionPass<"tile-vectorize"> {
  let summary = "Turn each kernel into a CPU function that runs a range of programs";
  let description = [{
    Expects a kernel that is strip-mined for the CPU. A tile becomes a vector. An access is masked only
    in the chunks that its mask cuts.
  }];
  let options = [Option<"cpuLevel", "cpu-level", "unsigned", "0", "The x86-64 level of the host, or 0 for this machine's">];
}

def ExpandArithmeticPass : Tile_ConversionPass<"tile-expand-arithmetic"> {
  let summary = "Spell out the arithmetic that LLVM lacks or leaves undefined";
  let description = [{
    Expects scalars and vectors. Guards division, shifts, loop counters and float to integer conversions, turns fp8
    into bytes, and picks the form of each math function. On the GPU, fp32 `/`, `exp`, `exp2`, `sqrt`
    and `rsqrt` become the hardware's fast forms.
  }];
  let options = [Option<"arch", "arch", "unsigned", "0", "The GPU's compute capability times ten, or 0 for the host">,
                 Option<"cpuLevel", "cpu-level", "unsigned", "0", "The x86-64 level of the host, or 0 for this machine's">];
}

def ThreadsToNvvmPass : Tile_ConversionPass<"tile-threads-to-nvvm"> {
  let summary = "Lower the per-thread ops to PTX instructions";
  let description = [{
    Expects `gpu.func`s. Leaves only upstream's ops, for `tile-convert-to-nvvm`.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect", "::mlir::vector::VectorDialect"];
  let options = [Option<"arch", "arch", "unsigned", "90", "The compute capability times ten">];
}

def GpuToNvvmPass : Tile_ConversionPass<"tile-convert-to-nvvm"> {
  let summary = "Apply upstream's gpu-to-nvvm patterns";
  let description = [{
    Expects `gpu.func`s with no ops of Tile's. It does what `convert-scf-to-cf` and `convert-gpu-to-nvvm`
    would, in less time.
  }];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect"];
}

def ThreadsToSimPass : Tile_ConversionPass<"tile-threads-to-sim"> {
  let summary = "Turn each `gpu.func` into a host function that calls the simulator";
  let description = [{
    Every access is checked before it is made, and barriers and shuffles let other threads run.
  }];
}

def HostToLlvmPass : Tile_ConversionPass<"tile-host-to-llvm"> {
  let summary = "Lower the code of `cpu` and `sim` to the LLVM dialect";
  let description = [{
    Expects expanded arithmetic. Refuses inline PTX.
  }];
}

def EmitPtxPass : Tile_ConversionPass<"tile-emit-ptx"> {
  let summary = "Replace each `gpu.module` with a `gpu.binary` that holds its PTX";
  let description = [{
    Expects the LLVM and NVVM dialects. Links the libdevice functions that are called, and runs a short
    LLVM pipeline: the assembler repeats most of what `default<O3>` would do.
  }];
  let options = [Option<"arch", "arch", "unsigned", "90", "The compute capability times ten">];
}
