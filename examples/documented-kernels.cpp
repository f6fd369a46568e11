// Runs each kernel in python-free-dsl/kernels, and checks it against plain C++.
#include "tile/Tile.h"

#include <cmath>
#include <iostream>

int main(int argc, char **argv) try {
  if (argc < 2) {
    std::cerr << "usage: example-documented-kernels FOLDER [auto|cuda|cpu|sim]\n";
    return 2;
  }
  const auto device = tile::Device::named(argc > 2 ? argv[2] : "auto");
  std::cout << "running on " << device.description() << "\n";

  constexpr int n = 100'003;
  std::vector<float> a(n), b(n);
  for (int i = 0; i < n; ++i) {
    a[i] = 50 * std::sin(static_cast<float>(i));
    b[i] = std::cos(static_cast<float>(i));
  }
  const auto x = tile::Buffer::from(device, a), y = tile::Buffer::from(device, b);

  bool allAgree = true;
  auto check = [&](const std::string &file, const std::string &name, auto reference,
                   const auto &...inputs) {
    const auto kernel = tile::Module::fromFile(std::string(argv[1]) + "/" + file).kernel(name);
    const auto out = tile::Buffer::zeros(device, tile::DType::F32, n);
    auto grid = [](const tile::Meta &meta) { return tile::cdiv(meta["n"], meta["BLOCK_SIZE"]); };
    kernel[grid](inputs..., out, n, tile::arg("BLOCK_SIZE") = 1024);

    const std::vector<float> results = out.toVector<float>();
    int wrong = 0;
    for (int i = 0; i < n; ++i)
      wrong += results[i] != reference(i) ? 1 : 0;
    std::cout << name << ": " << n - wrong << " of " << n << " elements are right\n";
    allAgree &= wrong == 0;
  };
  check("add.tile", "add_kernel", [&](int i) { return a[i] + b[i]; }, x, y);
  check("multiply.tile", "multiply_kernel", [&](int i) { return a[i] * b[i]; }, x, y);
  check("multiply.tile", "scale_kernel", [&](int i) { return a[i] * 2.5F; }, x, 2.5);
  check("fix.tile", "fix_kernel", [&](int i) { return std::trunc(a[i]); }, x);
  check("copy.tile", "copy_kernel", [&](int i) { return a[i]; }, x);
  return allAgree ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
