// What the files of this folder share.
#pragma once

#include "tile/Operators/Operand.h"

#include <boost/container/small_vector.hpp>

namespace tile {

/// An ordinary call then allocates nothing while it is planned.
template <typename T, size_t N = 6> using Small = boost::container::small_vector<T, N>;

/// `[2, 3]`.
std::string formatDims(std::span<const int64_t> dims);

/// A 0-d tensor on the CPU. As in PyTorch, it goes with the tensors of any device.
inline bool isHostScalar(const Tensor &tensor) {
  return tensor.rank() == 0 && tensor.device() == Device::cpu();
}

/// The stride along an axis of `rank` axes that the tensor is broadcast to; 0 where it has
/// length 1.
inline int64_t strideOf(const Tensor &tensor, size_t axis, size_t rank) {
  const size_t missing = rank - tensor.rank();
  return axis < missing || tensor.shape()[axis - missing] == 1 ? 0
                                                               : tensor.strides()[axis - missing];
}

/// The address of its lowest element.
inline std::byte *lowestOf(const Tensor &tensor) {
  return tensor.data() + tensor.reach().first * static_cast<int64_t>(tensor.dtype().bytes());
}

/// What `Tensor::borrowDLPack` would convert to, without allocating.
Argument argumentOfDLPack(const void *tensor);

/// The one device of a call's tensors, or the CPU if it has none.
Device findDevice(const std::string &callee, Operands inputs, std::span<const Tensor> outputs);

} // namespace tile
