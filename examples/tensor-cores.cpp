// Runs the matmul and the attention of examples/kernels, and checks some outputs with plain loops.
#include "tile/Tile.h"

#include <cmath>
#include <iostream>

using tile::arg, tile::cdiv;

namespace {

std::vector<float> makeWave(size_t size, float speed) {
  std::vector<float> values(size);
  for (size_t i = 0; i < size; ++i)
    values[i] = std::round(4 * std::sin(speed * static_cast<float>(i))) / 4;
  return values;
}

void report(const char *name, double got, double wanted) {
  if (!(std::abs(got - wanted) < 0.01))
    throw std::runtime_error(std::string(name) + " gave " + std::to_string(got) + ", not " +
                             std::to_string(wanted));
  std::cout << name << " is right\n";
}

void multiply(const std::string &folder, tile::Device device) {
  constexpr int m = 150, n = 136, k = 72;
  const std::vector<float> a = makeWave(size_t{m} * k, 1), b = makeWave(size_t{k} * n, 2),
                           bias = makeWave(n, 3);
  const auto out = tile::Buffer::zeros(device, tile::DType::F32, size_t{m} * n);

  const auto matmul = tile::Module::fromFile(folder + "/matmul.tile").kernel();
  auto grid = [&](const tile::Meta &meta) {
    return tile::Grid{cdiv(m, meta["BM"]) * cdiv(n, meta["BN"])};
  };
  matmul[grid](tile::Buffer::from(device, a), tile::Buffer::from(device, b),
               tile::Buffer::from(device, bias), out, m, n, k, k, n, 1, arg("BM") = 128,
               arg("BN") = 128, arg("BK") = 32, arg("ACTIVATION") = "silu");

  double sum = bias.back();
  for (int i = 0; i < k; ++i)
    sum += a[(m - 1) * k + i] * b[i * n + n - 1];
  report("matmul", out.toVector<float>().back(), sum / (1 + std::exp(-sum)));
}

void attend(const std::string &folder, tile::Device device) {
  constexpr int length = 200, size = 32, last = length - 1;
  constexpr double scale = 0.125;
  constexpr size_t count = size_t{length} * size;
  const std::vector<float> q = makeWave(count, 1), k = makeWave(count, 1.1F),
                           v = makeWave(count, 0.001F);
  const auto out = tile::Buffer::zeros(device, tile::DType::F32, count);

  const auto attention = tile::Module::fromFile(folder + "/attention.tile").kernel("attention");
  auto grid = [&](const tile::Meta &meta) { return tile::Grid{cdiv(length, meta["BM"]), 1}; };
  attention[grid](tile::Buffer::from(device, q), tile::Buffer::from(device, k),
                  tile::Buffer::from(device, v), out, length, scale, arg("D") = size,
                  arg("BM") = 128, arg("BN") = 64, arg("CAUSAL") = true);

  double total = 0, weight = 0;
  for (int key = 0; key <= last; ++key) {
    double score = 0;
    for (int i = 0; i < size; ++i)
      score += q[last * size + i] * k[key * size + i];
    weight += std::exp(scale * score);
    total += std::exp(scale * score) * v[key * size + size - 1];
  }
  report("attention", out.toVector<float>().back(), total / weight);
}

} // namespace

int main(int argc, char **argv) try {
  if (argc < 2)
    throw std::runtime_error("usage: example-tensor-cores FOLDER [DEVICE]");
  const auto device = tile::Device::named(argc > 2 ? argv[2] : "auto");
  multiply(argv[1], device);
  attend(argv[1], device);
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
