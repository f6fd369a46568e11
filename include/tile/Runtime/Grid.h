// How many programs a launch runs, and what a grid lambda sees.
#pragma once

#include "tile/Runtime/Argument.h"

#include <array>

namespace tile {

/// The number of programs on each axis, each from 0 to 2^31 - 1. An empty grid launches nothing.
struct Grid {
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Grid(X x, Y y = 1, Z z = 1)
      : extents{static_cast<int64_t>(x), static_cast<int64_t>(y), static_cast<int64_t>(z)} {}

  constexpr int64_t operator[](size_t axis) const { return extents[axis]; }

  std::array<int64_t, 3> extents;
};

/// Division that rounds up.
template <std::integral A, std::integral B> constexpr int64_t cdiv(A dividend, B divisor) {
  auto a = static_cast<int64_t>(dividend), b = static_cast<int64_t>(divisor);
  if (b <= 0)
    throw Error("cdiv needs a positive divisor");
  return a / b + (a % b > 0 ? 1 : 0);
}

/// The arguments of a launch in the order of the kernel's parameters, defaults filled in.
class TILE_API Meta {
public:
  Meta(std::span<const std::string> names, const Argument *const *values)
      : parameterNames(names), values(values) {}

  /// The value of an integer or bool parameter.
  int64_t operator[](std::string_view name) const;

  std::span<const std::string> names() const { return parameterNames; }
  const Argument &argument(size_t index) const;
  const Argument &argument(std::string_view name) const;

private:
  std::span<const std::string> parameterNames;
  const Argument *const *values;
};

} // namespace tile
