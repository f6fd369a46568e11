// One program for the warm-up and for serving. Linked with libtile, it compiles from source and
// records a manifest; linked with libtile-runtime, it runs from the bundle that is made from that:
//
//   example-warm-up kernels.tile cuda manifest.jsonl
//   tile-compile --manifest manifest.jsonl --arch sm_80,sm_90,cpu -o kernels.tilepack
//   example-server kernels.tilepack cuda
#include "tile/Tile.h"

#include <iostream>
#include <numeric>

int main(int argc, char **argv) try {
  if (argc < 3)
    throw std::runtime_error("expected KERNELS DEVICE [MANIFEST]");
  if (argc > 3)
    tile::recordManifest(argv[3]);
  const tile::Kernel softmax = tile::Module::fromFile(argv[1]).kernel("softmax");
  const tile::Device device = tile::Device::named(argv[2]);

  for (int n : {5, 300}) {
    std::vector<float> values(n);
    std::iota(values.begin(), values.end(), 0);
    values[n - 2] = values[n - 1] = 1000;
    const tile::Tensor x = tile::Tensor::from(device, values, {n});
    const tile::Tensor weights = tile::Tensor::empty(device, tile::DType::F32, {n});
    softmax[1](x, weights, n);
    const tile::Tensor whole = tile::fix(x.slice(0, n - 3, 1) * 1.5 + 4.0);
    std::cout << n << " columns: " << weights.toVector<float>().back() << " of a row, and "
              << whole.toVector<float>().front() << "\n";
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
