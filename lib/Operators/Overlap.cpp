#include "Overlap.h"

#include "Support.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tile {
namespace {

/// A sum of steps, each taken a bounded number of times. Can it land in a range?
class Walk {
public:
  explicit Walk(int64_t start) : start(start) {}

  void add(int64_t step, int64_t fewest, int64_t most) {
    start += step * (step < 0 ? most : fewest);
    if (step != 0)
      counts[std::abs(step)] += most - fewest;
  }

  bool reaches(int64_t low, int64_t high) {
    for (auto [step, count] : counts) {
      const Level below = levels.back();
      levels.push_back({step, count, below.reach + step * count, std::gcd(below.divisor, step)});
    }
    return search(levels.size() - 1, low - start, high - start);
  }

private:
  /// A step, with what it and the smaller ones can add up to.
  struct Level {
    int64_t step, count, reach, divisor;
  };

  /// Large steps go first, which leaves few choices in any view that was made by slicing.
  bool search(size_t index, int64_t low, int64_t high) {
    const Level &level = levels[index];
    if (high < 0 || low > level.reach)
      return false;
    if (index == 0 || --patience < 0)
      return true;
    if (high / level.divisor * level.divisor < low)
      return false;
    const int64_t missing = std::max<int64_t>(low - levels[index - 1].reach, 0);
    for (int64_t times = (missing + level.step - 1) / level.step;
         times <= std::min(level.count, high / level.step); ++times)
      if (search(index - 1, low - times * level.step, high - times * level.step))
        return true;
    return false;
  }

  int64_t start;
  std::map<int64_t, int64_t> counts;
  std::vector<Level> levels = {{}};
  int64_t patience = 1 << 22;
};

} // namespace

bool overlapsItself(const Tensor &tensor) {
  if (tensor.size() <= 1)
    return false;
  Small<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = tensor.rank(); axis-- > 0;)
    if (tensor.shape()[axis] > 1)
      axes.emplace_back(std::abs(tensor.strides()[axis]), tensor.shape()[axis] - 1);
  std::ranges::sort(axes);

  // Two indices that meet differ on some axis first. Its stride must be within reach of the rest.
  int64_t reach = 0;
  for (size_t i = 0; i < axes.size(); reach += axes[i].first * axes[i].second, ++i) {
    if (axes[i].first > reach)
      continue;
    Walk difference(0);
    difference.add(axes[i].first, 1, axes[i].second);
    for (size_t j = 0; j < i; ++j)
      difference.add(axes[j].first, -axes[j].second, axes[j].second);
    if (difference.reaches(0, 0))
      return true;
  }
  return false;
}

bool overlap(const Tensor &a, const Tensor &b) {
  const auto bytesA = static_cast<int64_t>(a.dtype().bytes()),
             bytesB = static_cast<int64_t>(b.dtype().bytes());
  if (a.device() != b.device() || a.size() == 0 || b.size() == 0 || areApart(a, b))
    return false;
  Walk difference(distanceBetween(a, b));
  for (auto [tensor, scale] : {std::pair(&a, bytesA), std::pair(&b, -bytesB)})
    for (size_t axis = 0; axis < tensor->rank(); ++axis)
      difference.add(strideOf(*tensor, axis, tensor->rank()) * scale, 0, tensor->shape()[axis] - 1);
  return difference.reaches(1 - bytesA, bytesB - 1);
}

bool isSameView(const Tensor &output, const Tensor &input) {
  if (output.data() != input.data() || output.device() != input.device() ||
      output.dtype().bytes() != input.dtype().bytes())
    return false;
  const size_t rank = std::max(output.rank(), input.rank());
  for (size_t axis = 0; axis < rank; ++axis)
    if (strideOf(output, axis, rank) != strideOf(input, axis, rank))
      return false;
  return true;
}

} // namespace tile
