// Random products against plain loops. The factors are small integers, so every type and every
// order of the sums gives the same result. `--gtest_random_seed=N --gtest_shuffle` explores others.
#include "Devices.h"

#include <cmath>
#include <numeric>
#include <random>

namespace tile::test {
namespace {

class Dot : public OnDevice {
protected:
  int pick(int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); }
  template <typename T> T pick(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  }

  Buffer convert(const Buffer &source, DType dtype) {
    const auto size = static_cast<int>(source.size());
    Buffer target = Buffer::allocate(device, dtype, size);
    module.kernel("convert")[cdiv(size, 256)](source, target, size);
    return target;
  }

  std::vector<float> draw(int count) {
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return pick(-2, 2); });
    return values;
  }
  Buffer toHalves(const std::vector<float> &values) {
    return convert(Buffer::from(device, values), DType::F16);
  }

  /// Past one tile, and often a multiple of 8 or 16.
  int pickSize(int tile, int mostTiles) {
    const int multiple = pick({1, 8, 8, 16, tile});
    return static_cast<int>(cdiv(pick(1, mostTiles * tile), multiple)) * multiple;
  }

  void check(uint32_t number) {
    random.seed(number);
    const DType left = pick({DType::F16, DType::F16, DType::BF16, DType::BF16, DType::F32,
                             DType::F32, DType::F64, DType::I8, DType::F8E4M3, DType::F8E5M2}),
                right = isFloat(left) && sizeOf(left) == 1 ? pick({DType::F8E4M3, DType::F8E5M2})
                                                           : left,
                sum = left == DType::I8    ? DType::I32
                      : left == DType::F64 ? left
                                           : DType::F32,
                result = pick({sum, DType::F16});
    const std::string style = pick({"masked", "masked", "wrapped", "descriptors", "irregular",
                                    "computed", "chained", "twice", "branching", "unrolled",
                                    "gathered"}),
                      precision = pick({"tf32", "tf32", "ieee", "tf32x3"});
    const bool hasDescriptors = style == "descriptors";
    const int batches = hasDescriptors ? 1 : pick({1, 1, 1, 2}),
              shrink = sizeOf(left) >= 4 || batches > 1 ? 2 : 1,
              rows = std::max(pick({2, 8, 16, 32, 64, 64, 128, 128, 128, 256}) / shrink, 1),
              columns = std::max(pick({2, 8, 16, 32, 64, 128}) / shrink, 1),
              depth = pick({8, 32, 32, 64, 64}) / shrink, m = pickSize(rows, 2),
              n = pickSize(columns, 3), k = std::min(pickSize(depth, 4), 4 * depth),
              warps = pick({0, 0, 1, 2, 4, 8, 16}), stages = pick(0, 4);
    const bool flipsA = !hasDescriptors && pick(0, 2) == 0, flipsB = hasDescriptors || pick(0, 1),
               isBare = pick(0, 4) == 0;
    SCOPED_TRACE(testing::Message()
                 << "product " << number << ": " << style << " " << nameOf(left) << " " << precision
                 << ", " << batches << " of " << m << "x" << n << "x" << k << " in " << rows << "x"
                 << columns << "x" << depth << ", flips " << flipsA << flipsB << ", " << warps
                 << " warps, " << stages << " stages");

    const int a0 = flipsA ? 1 : k, a1 = flipsA ? m : 1, b0 = flipsB ? 1 : n, b1 = flipsB ? k : 1;
    const std::vector<float> x = draw(batches * m * k), y = draw(batches * k * n);
    std::vector<float> wanted;
    for (int row = 0; row < batches * m; ++row)
      for (int column = 0; column < n; ++column) {
        float &total = wanted.emplace_back();
        for (int i = 0; i < k; ++i)
          total += x[row / m * m * k + row % m * a0 + i * a1] *
                   y[row / m * k * n + i * b0 + column * b1];
      }

    const Buffer a = convert(Buffer::from(device, x), left),
                 b = convert(Buffer::from(device, y), right),
                 out = Buffer::zeros(device, result, wanted.size());
    const Grid grid{cdiv(m, rows), cdiv(n, columns)};
    ASSERT_EQ(errorOf([&] {
                module.kernel("product")[grid](
                    a, b, isBare ? Argument(Pointer{device, result, out.data()}) : Argument(out), m,
                    n, k, a0, a1, b0, b1, batches, rows, columns, depth, style, precision, sum,
                    arg("num_warps") = warps, arg("num_stages") = stages);
                device.synchronize();
              }),
              "no error");
    const std::vector<float> got = convert(out, DType::F32).toVector<float>();
    const auto [found, expected] = std::ranges::mismatch(got, wanted);
    ASSERT_EQ(found, got.end()) << "element " << found - got.begin() << " is " << *found << ", not "
                                << *expected;
  }

  std::mt19937 random;
  const Module module = Module::fromFile("test/Unit/Inputs/products.tile");
};

TEST_P(Dot, AgreesWithPlainLoops) {
  const int count = GetParam() == "cuda" ? 100 : 40,
            first = GTEST_FLAG_GET(shuffle)
                        ? testing::UnitTest::GetInstance()->random_seed() * count
                        : 0;
  for (int number = first; number < first + count; ++number)
    check(number);
}

TEST_P(Dot, TheLoaderFollowsNestedLoopsAndEarlyReturns) {
  constexpr int n = 192;
  const std::vector<float> a = draw(n * n), b = draw(n * n);
  std::vector<float> wanted(a.size());
  for (int i = 0; i < n * n; ++i)
    for (int k = 0; k < i / n / 64 * 64; ++k)
      wanted[i] += a[i / n * n + k] * b[k * n + i % n];
  const Buffer out = Buffer::from(device, std::vector<float>(a.size(), 7));
  module.kernel("own_schedule")[3](toHalves(a), toHalves(b), out, n, 9);
  EXPECT_EQ(out.toVector<float>(), wanted);
}

TEST_P(Dot, ManyTripsGoRoundTheRings) {
  constexpr int rows = 96, columns = 128, depth = 1280;
  const std::vector<float> a = draw(rows * depth), b = draw(depth * columns);
  std::vector<int32_t> order(depth);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin() + depth / 2, order.end(), random);
  std::vector<float> wanted(size_t{rows} * columns);
  for (int i = 0; i < rows * columns; ++i)
    for (int k = 0; k < depth; ++k)
      wanted[i] += a[i / columns * depth + k] * b[order[k] * columns + i % columns];
  // Without TMA, with a warp for each stage, and with all warps on each.
  for (const int step : {16, 32, 128}) {
    const Buffer out = Buffer::zeros(device, DType::F32, wanted.size());
    module.kernel("boxes_then_gathers")[cdiv(rows, 64)](
        toHalves(a), toHalves(b), Buffer::from(device, order), out, rows, depth, step);
    EXPECT_EQ(out.toVector<float>(), wanted) << "steps of " << step;
  }
}

TEST_P(Dot, TilesAtTheLimitsOfTheRegisters) {
  constexpr int n = 256, depth = 64;
  const std::vector<float> a = draw(n * depth), b = draw(depth * n), bias = draw(n);
  std::vector<float> wanted;
  for (int i = 0; i < n * n; ++i) {
    float &total = wanted.emplace_back(bias[i % n]);
    for (int k = 0; k < depth; ++k)
      total += a[i / n * depth + k] * b[k * n + i % n];
  }
  const Kernel matmul = Module::fromFile("examples/kernels/matmul.tile").kernel();
  for (const auto [rows, columns, warps] :
       {std::array{64, 128, 4}, {128, 256, 8}, {256, 256, 8}, {256, 256, 32}}) {
    const Buffer out = Buffer::zeros(device, DType::F32, wanted.size());
    matmul[n / rows * n / columns](toHalves(a), toHalves(b), Buffer::from(device, bias), out, n, n,
                                   depth, depth, n, 1, rows, columns, 32, arg("num_warps") = warps,
                                   arg("num_stages") = 2);
    EXPECT_EQ(out.toVector<float>(), wanted) << rows << "x" << columns << ", " << warps << " warps";
  }
}

TEST_P(Dot, AttentionAgreesWithPlainLoops) {
  constexpr int heads = 2, length = 200, size = 32, count = heads * length * size;
  constexpr double scale = 0.2;
  const std::vector<float> q = draw(count), k = draw(count), v = draw(count);
  const Kernel attention = Module::fromFile("examples/kernels/attention.tile").kernel("attention");
  for (const bool isCausal : {false, true}) {
    std::vector<float> wanted;
    for (int row = 0; row < heads * length; ++row) {
      std::array<double, size> total{};
      double weight = 0;
      const int first = row / length * length;
      for (int key = first; key <= (isCausal ? row : first + length - 1); ++key) {
        double score = 0;
        for (int i = 0; i < size; ++i)
          score += q[row * size + i] * k[key * size + i];
        weight += std::exp(scale * score);
        for (int i = 0; i < size; ++i)
          total[i] += std::exp(scale * score) * v[key * size + i];
      }
      for (double sum : total)
        wanted.push_back(static_cast<float>(sum / weight));
    }
    // `mma.sync`, one warpgroup, two that take turns, and four.
    for (const int rows : {32, 64, 128, 256}) {
      const Buffer out = Buffer::zeros(device, DType::F32, count);
      attention[Grid{cdiv(length, rows), heads}](toHalves(q), toHalves(k), toHalves(v), out, length,
                                                 scale, size, rows, 64, isCausal,
                                                 arg("num_warps") = rows / 16);
      EXPECT_THAT(out.toVector<float>(), testing::Pointwise(testing::FloatNear(5e-3), wanted))
          << rows << " rows, causal " << isCausal;
    }
  }
}

TILE_ON_ALL_DEVICES(Dot);

} // namespace
} // namespace tile::test
