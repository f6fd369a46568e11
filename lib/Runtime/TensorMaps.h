// What the CUDA device and the simulator both need to make a kernel's tensor maps at a launch.
#pragma once

#include "tile/Runtime/LaunchDescriptor.h"

#include <cstring>

namespace tile {

/// The fields of `cuTensorMapEncodeTiled`, for elements of one byte. The simulator's maps are
/// these.
struct TensorMapShape {
  std::array<uint64_t, 4> sizes;
  std::array<uint64_t, 3> strides;
  std::array<uint32_t, 4> box;
};
static_assert(sizeof(TensorMapShape) <= TensorMap::bytes);

inline TensorMapShape getShape(const TensorMap &map, const LaunchDescriptor &kernel,
                               const std::byte *packed) {
  auto stride = static_cast<uint64_t>(map.stride);
  for (uint32_t parameter : map.strideFactors) {
    const LaunchDescriptor::Slot &slot = kernel.parameters.at(parameter);
    int64_t value = 0;
    std::memcpy(&value, packed + slot.offset, slot.type.bytes());
    stride *= slot.type.bytes() == sizeof value ? value : static_cast<int32_t>(value);
  }
  // The kernel makes the same test, and does not use the map if it fails.
  if (stride - 1 >= TensorMap::maxStride || stride % 16)
    stride = 16;
  return {{map.rowBytes, map.rows, uint64_t{1} << 31, uint64_t{1} << (64 - TensorMap::lowBits)},
          {stride, 16, uint64_t{1} << TensorMap::lowBits},
          {map.rowBytes, map.rows, 1, 1}};
}

} // namespace tile
