// Random products against plain loops. The factors are small integers, so every type and every
// order of the sums gives the same result. `--gtest_random_seed=N --gtest_shuffle` explores others.
#include "Devices.h"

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
                                    "computed", "chained", "twice", "branching", "unrolled"}),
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
    auto draw = [&](int count) {
      std::vector<float> values(count);
      std::ranges::generate(values, [&] { return pick(-2, 2); });
      return values;
    };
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

TILE_ON_ALL_DEVICES(Dot);

} // namespace
} // namespace tile::test
