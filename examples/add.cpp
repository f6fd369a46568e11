// Compiles a kernel from a string and launches it with a grid lambda.
#include "tile/Tile.h"

#include <iostream>

constexpr const char *source = R"(
import triton
import triton.language as tl

@triton.jit
def add(x, y, out, n, BLOCK_SIZE: tl.constexpr):
    i = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)
)";

int main(int argc, char **argv) try {
  const auto device = tile::Device::named(argc > 1 ? argv[1] : "auto");
  const int n = 3000;
  const auto x = tile::Buffer::from(device, std::vector<float>(n, 1.5F));
  const auto y = tile::Buffer::from(device, std::vector<float>(n, 2.0F));
  const auto out = tile::Buffer::zeros(device, tile::DType::F32, n);

  const auto add = tile::Module::fromSource(source).kernel("add");
  auto grid = [&](const tile::Meta &meta) { return tile::Grid{tile::cdiv(n, meta["BLOCK_SIZE"])}; };
  add[grid](x, y, out, n, tile::arg("BLOCK_SIZE") = 1024);

  std::cout << "the last sum is " << out.toVector<float>().back() << "\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
