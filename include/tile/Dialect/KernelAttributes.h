// The attributes that make a `func.func` a kernel, so that a `.mlir` file runs as its source does.
#pragma once

#include "tile/Dialect/Tile.h"
#include "tile/Runtime/LaunchDescriptor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile::ir {

inline constexpr int64_t formatVersion = 1;

/// The names of the attributes. The dialect's description says what each means.
namespace attr {
inline constexpr StringLiteral version = "tile.version", parameters = "tile.parameters",
                               constants = "tile.constants", numWarps = "tile.num_warps",
                               numStages = "tile.num_stages", noContract = "tile.no_contract",
                               disjoint = "tile.disjoint", smallBuffers = "tile.small_buffers",
                               name = "tile.name", type = "tile.type",
                               multipleOf = "tile.multiple_of", isOne = "tile.is_one";

// Set by the passes, for later passes and for the launch descriptor.
inline constexpr StringLiteral threads = "tile.threads",
                               programsPerBlock = "tile.programs_per_block",
                               sharedBytes = "tile.shared_bytes",
                               workspaceBytes = "tile.workspace_bytes", sites = "tile.sites",
                               maxRegisters = "tile.max_registers", chunks = "tile.chunks",
                               rotated = "tile.rotated", arch = "tile.arch",
                               tensorMaps = "tile.tensor_maps", stages = "tile.stages",
                               loader = "tile.loader", persistent = "tile.persistent",
                               extents = "tile.extents";
} // namespace attr

/// The value of an integer attribute, or `fallback`.
int64_t getInteger(Operation *op, StringRef name, int64_t fallback = 0);
void setInteger(Operation *op, StringRef name, int64_t value);

/// Signless, as `arith` wants it.
Type toIrType(MLIRContext *context, DType dtype);
Type toIrType(MLIRContext *context, ParameterType type);
/// Integers count as signed.
std::optional<ParameterType> toParameterType(Type type);

std::string getArgumentName(func::FuncOp kernel, unsigned index);
ParameterType getArgumentType(func::FuncOp kernel, unsigned index);
void describeArgument(func::FuncOp kernel, unsigned index, StringRef name, ParameterType type);

Assumptions getAssumptions(func::FuncOp kernel);
/// Adds to the promises that the kernel already has.
void addAssumptions(func::FuncOp kernel, const Assumptions &assumptions);
void setOptions(func::FuncOp kernel, const CompileOptions &options);

/// The one architecture that gets `wgmma` and TMA.
inline constexpr unsigned hopperArch = 90;
/// The most shared memory of a block on `tile.arch`, or on every GPU if that is not set.
int64_t getSharedLimit(func::FuncOp kernel);

/// Whether any of its products is a `wgmma`.
bool hasAsyncProducts(func::FuncOp kernel);
/// Whether it reduces its products or multiplies them again, as attention does.
bool computesOnProducts(func::FuncOp kernel);

std::vector<TensorMap> getTensorMaps(Operation *function);
void setTensorMaps(Operation *function, ArrayRef<TensorMap> maps);

/// The stages of each channel of a kernel.
ArrayRef<int32_t> getChannelStages(func::FuncOp kernel);
/// The bytes of one stage of each channel.
SmallVector<int64_t> getChannelBytes(func::FuncOp kernel);
/// Checks that each stash has its offset, and each channel its stages.
LogicalResult verifyAllocated(func::FuncOp kernel);

enum class Layouts : uint8_t { Absent, Present, Either };

/// Checks that `kernel` holds only what the passes can handle, and says what is wrong otherwise.
LogicalResult verifyKernel(func::FuncOp kernel, Layouts layouts);

} // namespace tile::ir
