// Whether views share elements. Interleaved views of one buffer, such as its even and odd columns,
// do not. A search that would take too long answers yes.
#pragma once

#include "tile/Operators/Tensor.h"

namespace tile {

/// In bytes, from the first element of `b` to that of `a`.
inline int64_t distanceBetween(const Tensor &a, const Tensor &b) {
  return std::bit_cast<int64_t>(a.data()) - std::bit_cast<int64_t>(b.data());
}

/// Whether one ends before the other starts.
inline bool areApart(const Tensor &a, const Tensor &b) {
  const auto bytesA = static_cast<int64_t>(a.dtype().bytes()),
             bytesB = static_cast<int64_t>(b.dtype().bytes());
  return distanceBetween(a, b) + a.reach().second * bytesA <= b.reach().first * bytesB ||
         distanceBetween(a, b) + a.reach().first * bytesA >= b.reach().second * bytesB;
}

bool overlapsItself(const Tensor &tensor);
bool overlap(const Tensor &a, const Tensor &b);
/// Whether each element of `output` is exactly the one of `input` that is broadcast to it.
bool isSameView(const Tensor &output, const Tensor &input);

} // namespace tile
