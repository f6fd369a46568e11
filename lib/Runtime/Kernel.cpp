#include "tile/Runtime/Kernel.h"

#include "VariantTable.h"

#include <cstring>
#include <limits>

namespace tile {
namespace {

/// False for an empty grid.
bool checkGrid(const Grid &grid) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  for (size_t axis = 0; axis < 3; ++axis)
    if (grid[axis] < 0 || grid[axis] > most)
      throw Error("the grid has " + std::to_string(grid[axis]) + " programs on axis " +
                  std::to_string(axis) + "; it must have 0 to " + std::to_string(most));
  int64_t total = 0;
  if (__builtin_mul_overflow(grid[0] * grid[1], grid[2], &total))
    throw Error("the grid has more than 2^63 programs");
  return total != 0;
}

/// Each slot is written as 8 little-endian bytes; what spills over is overwritten by the next.
void pack(const LaunchDescriptor &descriptor, const Argument *const *arguments, std::byte *packed) {
  static_assert(std::endian::native == std::endian::little);
  for (const LaunchDescriptor::Slot &slot : descriptor.parameters) {
    const Argument &argument = **arguments++;
    uint64_t bits = argument.bits;
    if (!slot.type.isPointer && slot.type.dtype == DType::F64)
      bits = std::bit_cast<uint64_t>(argument.toDouble());
    else if (!slot.type.isPointer && slot.type.dtype == DType::F32)
      bits = std::bit_cast<uint32_t>(static_cast<float>(argument.toDouble()));
    std::memcpy(packed + slot.offset, &bits, sizeof bits);
  }
}

} // namespace

Kernel::Kernel(std::shared_ptr<const KernelSource> source)
    : variants(std::make_shared<VariantTable>(std::move(source))) {}

const std::string &Kernel::name() const { return variants->source->name; }
std::span<const std::string> Kernel::parameterNames() const {
  return variants->source->parameterNames;
}
size_t Kernel::variantCount() const { return variants->variantCount; }

void Kernel::launchErased(const void *grid, Grid (*evaluateGrid)(const void *, const Meta &),
                          std::span<const Argument> arguments, const Placement &placement) const {
  BoundArguments bound(*variants->source, variants->defaults, arguments);
  Backend &device = bound.device(placement.device);
  Grid programs = evaluateGrid(grid, bound.meta());
  bool hasPrograms = checkGrid(programs);

  // An empty grid still compiles, so that a wrong call is reported whatever the data's size.
  std::array<const Argument *, maxParameters> runtimeArguments;
  const Executable &executable = variants->lookUp(bound, programs, device, runtimeArguments.data());
  if (!hasPrograms)
    return;

  alignas(uint64_t)
      std::array<std::byte, maxParameters * sizeof(uint64_t) + sizeof(HiddenArguments)>
          packed;
  pack(executable.descriptor, runtimeArguments.data(), packed.data());
  executable.launch({programs, packed.data(), runtimeArguments.data(), placement.stream});
}

} // namespace tile
