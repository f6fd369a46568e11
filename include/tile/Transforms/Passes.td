// The passes that rewrite tile IR into tile IR.
include "mlir/Pass/PassBase.td"

class Tile_KernelPass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::tile::ir::TileDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def SimplifyPass : Tile_KernelPass<"tile-simplify"> {
  let summary = "Fold, move uniform work to scalars and drop dead code";
  let description = [{
    Expects an inlined kernel without layouts. Arguments promised to be 1 become constants,
    arithmetic on splats becomes scalar, and a tile that a loop advances uniformly becomes its initial
    value plus a scalar, so the loop no longer carries it. It takes one walk, then CSE, and changes no
    result.
  }];
}

def CheckBoundsPass : Tile_KernelPass<"tile-check-bounds"> {
  let summary = "Mask off and report the elements that lie outside their buffer";
  let description = [{
    Expects an inlined kernel without layouts. Each buffer that a checked access may reach adds a
    parameter with its bytes, and `tile.extents` lists those buffers. The test is a range, so it is
    made at the ends of each vector, as any mask's is. Pointers made from integers stay unchecked.
  }];
  let options = [ListOption<"only", "only", "unsigned",
                            "The accesses to check, counted from 0 without those to scratch memory; by default all">];
}

def WidenOffsetsPass : Tile_KernelPass<"tile-widen-offsets"> {
  let summary = "Compute addresses and their masks in 64 bits";
  let description = [{
    Under `tile.small_buffers` it only makes the bound on `tile.program_id` known. Otherwise it copies the arithmetic that leads to
    addresses and masks, so the same values still wrap where they are data. Bit operations and
    `tile.hint wraps` end the copy. Arithmetic on a loaded value is copied only for the multiplies and
    adds that lead straight to an address.
  }];
}

def ContractPass : Tile_KernelPass<"tile-contract"> {
  let summary = "Fuse multiplies into the adds that use them";
  let description = [{
    An `f32` or `f64` product with one use, in an add or subtract of the same block, becomes a
    `math.fma` and is no longer rounded. No later stage fuses, so all targets agree. Does nothing under
    `tile.no_contract`.
    An add to the result of a `tile.dot` becomes its addend, except with fp8, whose tensor cores add
    with fewer digits.
  }];
}

def StageDotsPass : Tile_KernelPass<"tile-stage-dots"> {
  let summary = "Move the matrices of each `tile.dot` into scratch memory, for the CPU";
  let description = [{
    The factors are widened to the type of the sums and packed where they are made. Sums that a loop
    only adds to stay in memory for the whole loop.
  }];
}

def PlanDotsPass : Tile_KernelPass<"tile-plan-dots"> {
  let summary = "Choose the threads of a kernel with dots, and the instructions of each dot";
  let description = [{
    Each `tile.dot` becomes a `tile.mma`. Its factors are stashed in shared memory the way they lie in
    global memory, where the instruction allows. A 16-bit `a` that the loop computes stays in registers,
    and with at most 32 rows so does such a `b`.
  }];
  let options = [Option<"arch", "arch", "unsigned", "90", "The compute capability times ten">];
}

def StreamLoadsPass : Pass<"tile-stream-loads", "::mlir::ModuleOp"> {
  let summary = "Give the loads that feed a loop of products to warps of their own";
  let description = [{
    Expects planned dots. The *loader* is a copy of the kernel that keeps only those loads, with the
    addresses and control flow that they need, and sends each tile through a channel. It runs ahead as
    far as the channels have room, which pipelines any nest of loops and branches without rewriting it.

    A kernel gets no loader if those loads depend on a product or may follow a write to their buffer,
    or if it asserts or waits for other programs. If all its programs take the same trips, it becomes
    `tile.persistent`: a block runs one program after another, and loads for the next meanwhile.
    A lone warpgroup that computes on its products does not, since other blocks run beside it.
  }];
  let dependentDialects = ["::tile::ir::TileDialect"];
}

def RotateRowsPass : Tile_KernelPass<"tile-rotate-rows"> {
  let summary = "Start a long, misaligned row at its first aligned element";
  let description = [{
    Where the largest tiles are 1-D, will be cut into chunks, and are only computed on and reduced,
    the order of their elements is free. `tile.arange` is then rotated at run time so that the few
    elements before the first aligned address come last. `tile-version-chunks` turns that into wide
    accesses. It changes the order in which a reduction combines, by the row's address.
  }];
}

def StripMinePass : Tile_KernelPass<"tile-strip-mine"> {
  let summary = "Turn large tiles into fused loops over chunks";
  let description = [{
    Expects an inlined kernel without layouts. Afterwards no tile is larger than a chunk. Neighbouring
    ops share a loop unless one needs a whole tile of another, or their accesses may depend on each
    other. A tile that a later loop needs is computed or loaded again if that is cheap and safe, and
    staged in `tile.scratch` otherwise. It changes the order in which a reduction combines.
  }];
  let options = [
    Option<"chunk", "chunk", "unsigned", "0", "Elements in a chunk, a power of two; 0 chooses for the target">,
    Option<"forCpu", "cpu", "bool", "false", "Choose chunks that fit SIMD registers instead of a thread block">,
  ];
}

def VersionChunksPass : Tile_KernelPass<"tile-version-chunks"> {
  let summary = "Give chunks that are wholly inside or outside their masks code of their own";
  let description = [{
    Works on the loops that `tile-strip-mine` has marked with `tile.chunks`. Each trip tests its masks
    by their ends, and runs a copy of the body in which they are true, false or unchanged. After
    `tile-simplify`, the first has no masks and the second does hardly any work. In a rotated row,
    the first also needs aligned addresses, and promises them.
  }];
}

def UnrollLoadsPass : Tile_KernelPass<"tile-unroll-loads"> {
  let summary = "Let several trips of a reading loop wait for memory together";
  let description = [{
    Unrolls short innermost loops that load and do not write, up to 4 times as registers allow, or 8 if
    their stride is unknown, with a second loop for the rest.
    `tile-distribute` then issues the loads side by side. The order of arithmetic stays.
  }];
}

def AssignLayoutsPass : Tile_KernelPass<"tile-assign-layouts"> {
  let summary = "Decide how many threads run a program, and which holds each element";
  let description = [{
    Expects an inlined, strip-mined kernel. Loads and stores choose layouts that coalesce, the largest
    first, and each spreads to all that it reaches. Index arithmetic is copied into every layout that
    needs it. Afterwards every tile has a layout, and data changes threads only at a collective op or
    a `tile.convert_layout`.
  }];
}

def MergeReductionsPass : Tile_KernelPass<"tile-merge-reductions"> {
  let summary = "Let independent reductions share their barrier";
  let description = [{
    Neighbouring reductions of one shape, layout and axis become one of up to 4 inputs, unless the second
    needs the first or a later load. Each result is combined in the same order as before.
  }];
}

def AllocateSharedPass : Tile_KernelPass<"tile-allocate-shared"> {
  let summary = "Fit the stashes and the stages of the channels into shared memory";
  let description = [{
    Expects layouts. Stashes that are not alive together share memory. A channel in an innermost loop
    gets `tile.num_stages` stages, at least 2, or as many as fit. It gets up to 8 with `wgmma` as long as
    as many blocks fit a multiprocessor, and with `mma.sync` if only one does. The pass fails if one stage does not fit.
  }];
}

def PlaceWaitsPass : Tile_KernelPass<"tile-place-waits"> {
  let summary = "Wait for each background product as late as possible, then release what it read";
  let description = [{
    Expects allocated shared memory. A product whose result only goes to the next trip of its loop is
    still running when that trip starts its own.
  }];
}

def TakeTurnsPass : Tile_KernelPass<"tile-take-turns"> {
  let summary = "Make two warpgroups alternate between the tensor cores and other work";
  let description = [{
    Expects waits and barriers. In a loop that computes on the results of its products, as attention
    does, a warpgroup has the turn from the first product of each run to the wait behind it.
  }];
}

def PlaceBarriersPass : Tile_KernelPass<"tile-place-barriers"> {
  let summary = "Make a program's accesses take effect in the order written";
  let description = [{
    Expects layouts. Puts a `tile.barrier` between two accesses, one of them a write, unless their
    buffers are distinct or each address is touched by one and the same thread. It also goes before
    an atomic that releases and behind one that acquires.
  }];
}

def ExplainPass : Tile_KernelPass<"tile-explain"> {
  let summary = "Report what the analyses know, as remarks";
  let description = [{
    Says for each access how wide it can be, or why it stays scalar. With `values`, it gives the
    steps and alignment of every integer, pointer and mask instead; `*` marks a guarded step.
  }];
  let options = [Option<"values", "values", "bool", "false", "Report on values instead of accesses">];
}
