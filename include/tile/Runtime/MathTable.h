// Every math function, with its form on the GPU and on the host.
#pragma once

#include <span>
#include <string>

namespace tile {

struct MathFunction {
  std::string name;
  /// One letter for each operand and a last one for the result: `f` and `d` for 32- and 64-bit
  /// floats, `i` and `l` for 32- and 64-bit integers.
  std::string signature;

  /// An LLVM intrinsic (`llvm.trunc`) or instruction (`fdiv`) that is exact on every target. The
  /// fields below are for the functions that have none.
  std::string_view portable;
  std::string libdeviceSymbol;
  /// The scalar function on the host.
  const void *hostFunction = nullptr;
  /// Its name in libmvec without the vector prefix, if it is there.
  std::string vectorName;

  /// The name under which generated host code, also that in bundles, calls `hostFunction`.
  std::string getHostSymbol() const { return "tile_" + name + "_" + signature; }
};

std::span<const MathFunction> getMathTable();

} // namespace tile
