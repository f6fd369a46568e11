// The frame around a program: its arguments, its place in the grid and its share of the block.
// `LaunchDescriptor` and `forEachBlockLaunch` are the other side of this contract.
#pragma once

#include "TileToGpu/Channels.h"

namespace tile::ir {

/// Moves the kernel's body into a new `gpu.func`, and erases the kernel.
void makeGpuFunction(Program &program, gpu::GPUModuleOp module, bool waits);
/// The same for a kernel and its loader, which share the block.
void makeGpuFunction(Program &program, Program &loader, const Channels &channels,
                     gpu::GPUModuleOp module);

// The steps that both take.

/// Leaves only per-thread ops in the program's function, and adds the hidden arguments.
void frame(Program &program, int64_t programs, bool isPersistent);
void moveToGpuFunction(Program &program, gpu::GPUModuleOp module, int64_t threads,
                       int64_t programs);
/// Moves the ops from `first` to the end of its block to the start of `target`.
void moveRest(Operation *first, Block *target);

template <typename Op> Value query(Builder &b, unsigned axis) {
  return b.make<arith::IndexCastUIOp>(b.getI32Type(),
                                      Op::create(b, static_cast<gpu::Dimension>(axis)));
}

} // namespace tile::ir
