// Calls the built-in operators and a pointwise function of its own, on the device that is named.
#include "tile/Tile.h"

#include <iostream>

constexpr const char *source = R"(
import triton
import triton.language as tl
from flag_gems.utils import pointwise_dynamic

@pointwise_dynamic(is_tensor=[True, False], promotion_methods=[(0, "INT_TO_FLOAT")])
@triton.jit
def leaky_relu(x, slope):
    return tl.where(x > 0, x, x * slope)
)";

int main(int argc, char **argv) try {
  const tile::Device device = tile::Device::named(argc > 1 ? argv[1] : "auto");
  const tile::Tensor a = tile::Tensor::from(device, std::array{-9, -5, 1, 2}, {2, 2});
  const tile::Pointwise leakyRelu = tile::Module::fromSource(source).pointwise();

  // fix(leaky_relu(a + a.T, 0.25) * 1.5), as one kernel.
  const tile::Term relu = leakyRelu.lazy({a + a.permute({1, 0}), 0.25})[0];
  std::cout << tile::HostTensor::download(tile::fix(relu * 1.5)).toString() << "\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
