// How to call a compiled kernel. docs/tools.md describes it for those who launch the PTX
// themselves.
#pragma once

#include "tile/Runtime/Signature.h"

namespace tile {

/// The parameters that follow the kernel's own, in this order.
struct HiddenArguments {
  /// Points at a `FaultRecord`, if the kernel has assertions.
  uint64_t status;
  /// `workspaceBytes` of device memory for each program of the launch, if the kernel needs any.
  uint64_t workspace;
  /// The whole grid.
  std::array<uint32_t, 3> programs;
  /// The first program of this launch. It is 0 unless the grid takes several launches.
  std::array<uint32_t, 3> firstProgram;
};

/// Written by a program whose `device_assert` or bounds check fails.
struct FaultRecord {
  uint32_t site; ///< One more than the index into `LaunchDescriptor::sites`; 0 while all is well.
  std::array<uint32_t, 3> program;
  /// Only a bounds check writes these: one more than the number of the buffer's parameter, and the
  /// place of the access and the buffer's size in bytes.
  uint64_t parameter;
  int64_t offset;
  uint64_t extent;
};

/// A place in the source that a run-time error can name.
struct Site {
  std::string position; ///< `file:line:column`.
  std::string message;  ///< The text of an assertion.
  std::string context;  ///< The source line and the call chain.
};

/// A `CUtensorMap` that the launch makes for the kernel's TMA copies.
///
/// It describes no tensor, only a stride. Its first two dimensions are exactly one box. The other
/// two have strides of 16 and 2^34 bytes, so their coordinates can name any address, modulo 2^64.
/// To read only a part of a box, the kernel starts that far before the end of the first two, and
/// moves the address back by as much. What lies past their end is not read, and becomes zero.
/// The base is any valid address, since the GPU touches it for a box that lies wholly outside.
struct TensorMap {
  static constexpr uint32_t bytes = 128, alignment = 64, maxRowBytes = 128, maxRows = 256;
  static constexpr int lowBits = 34;
  static constexpr int64_t maxStride = int64_t{1} << 32;

  /// The box. Shared memory is swizzled in units of `rowBytes`.
  uint32_t rowBytes = 0, rows = 0;
  /// The bytes from row to row are `stride` times the parameters with these numbers.
  int64_t stride = 0;
  std::vector<uint32_t> strideFactors;

  bool operator==(const TensorMap &) const = default;
};

/// The `work` of a program whose loops have bounds that only the launch knows.
inline constexpr uint64_t unknownWork = uint64_t{1} << 40;

struct LaunchDescriptor {
  static constexpr size_t maxTensorMaps = 8;

  struct Slot {
    std::string name;
    ParameterType type;
    uint32_t offset; ///< In the packed parameters, where each has its natural alignment.
  };

  std::string entry;
  std::vector<Slot> parameters;
  /// For bounds checks, the parameters whose bytes are passed just before the hidden arguments.
  std::vector<uint32_t> extents;
  uint32_t hiddenOffset = 0;

  /// A block is (threadsPerProgram, programs along x, programs along y), with at most
  /// `maxProgramsPerBlock` programs. Each gets `sharedBytes` of dynamic shared memory.
  uint32_t threadsPerProgram = 1;
  uint32_t maxProgramsPerBlock = 1;
  uint32_t sharedBytes = 0;
  /// Scratch memory of one program that is not in shared memory.
  uint64_t workspaceBytes = 0;

  /// An estimate of one program's work in element operations, which decides whether a CPU launch is
  /// worth spreading over threads.
  uint64_t work = 0;
  /// Bounds checks count too.
  bool hasAssertions = false;
  /// Programs may wait for each other through atomics or volatile loads.
  bool waits = false;
  /// It makes pointers out of integers, so it may touch memory outside its arguments.
  bool makesPointers = false;
  /// It starts with `griddepcontrol.wait`, so it may be launched before the kernel ahead of it
  /// ends.
  bool awaitsPredecessor = false;
  /// Each block runs programs until none is left, so a launch may have any number of blocks along
  /// x.
  bool isPersistent = false;
  /// It has instructions that newer GPUs lack.
  bool needsOwnArch = false;
  /// If there are any, their base and then they follow the hidden parameters.
  std::vector<TensorMap> tensorMaps;
  std::vector<Site> sites;

  size_t extentsOffset() const { return hiddenOffset - extents.size() * sizeof(uint64_t); }
  size_t packedBytes() const { return hiddenOffset + sizeof(HiddenArguments); }
};

} // namespace tile
