// The C++ API: arguments, grids and variants.
#include "Devices.h"

#include <numeric>
#include <thread>

namespace tile::test {
namespace {

auto overElements(int64_t n) {
  return [n](const Meta &meta) { return Grid{cdiv(n, meta["BLOCK_SIZE"])}; };
}

std::vector<float> counting(size_t n, float first = 0) {
  std::vector<float> values(n);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class Launch : public OnDevice {
protected:
  /// Checks the sums, and that nothing behind them was written.
  void checkAdd(size_t n, size_t start = 0) {
    const Buffer x = Buffer::from(device, counting(n + start)),
                 out = Buffer::zeros(device, DType::F32, n + start + 8);
    add[overElements(static_cast<int64_t>(n))](x.slice(start, n), x.slice(start, n),
                                               out.slice(start, n), n, arg("BLOCK_SIZE") = 1024);
    const std::vector<float> sums = out.toVector<float>();
    for (size_t i = 0; i < sums.size(); ++i)
      ASSERT_EQ(sums[i], i >= start && i < start + n ? 2.0F * static_cast<float>(i) : 0)
          << "element " << i << " of " << n;
  }

  const Kernel add = openKernels("add").kernel();
};

TEST_P(Launch, OneVariantServesEveryLength) {
  for (const size_t n : {1, 1000, 1024, 1025, 0, 70001})
    checkAdd(n);
  EXPECT_EQ(add.variantCount(), 1U);
}

TEST_P(Launch, AlignmentHasThreeClasses) {
  for (size_t start = 0; start < 9; ++start)
    checkAdd(3000, start);
  EXPECT_EQ(add.variantCount(), 3U);
}

TEST_P(Launch, OverlappingBuffersAreReadBeforeTheyAreWritten) {
  for (const int block : {64, 1024, 16384}) {
    const Buffer all = Buffer::from(device, counting(block + 4));
    openKernels("copy").kernel()[1](all.slice(0, block), all.slice(4, block), block,
                                    arg("BLOCK_SIZE") = block);
    EXPECT_EQ(all.slice(4, block).toVector<float>(), counting(block));
  }
}

TEST_P(Launch, LongRowsOfAnyAlignment) {
  const Kernel centre =
      kernelOf("def k(x, weights, out, stride, out_stride, width, B: tl.constexpr):\n    i, row = "
               "tl.arange(0, B), tl.program_id(0)\n"
               "    v = tl.load(x + row * stride + i, i < width, 0).to(tl.int32)\n"
               "    tl.store(out + row * out_stride + i, (v - tl.sum(v)) * tl.load(weights + i, i "
               "< width) + i, i < width)\n");
  constexpr int rows = 9;
  for (const auto [width, gap] :
       {std::pair(5121, 0), {8191, 2}, {8192, 0}, {8187, 5}, {3, 0}, {40001, 0}}) {
    std::vector<int16_t> x(size_t{rows} * width), wanted(size_t{rows} * (width + gap));
    std::iota(x.begin(), x.end(), int16_t{0});
    const Buffer input = Buffer::from(device, x), out = Buffer::from(device, wanted);
    centre[rows](input, input.slice(0, width), out, width, width + gap, width,
                 width > 8192 ? 65536 : 8192);
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t sum = std::accumulate(&x[row * width], &x[row * width] + width, int64_t{0});
      for (int64_t i = 0; i < width; ++i)
        wanted[row * (width + gap) + i] =
            static_cast<int16_t>((x[row * width + i] - sum) * x[i] + i);
    }
    EXPECT_TRUE(out.toVector<int16_t>() == wanted) << "width " << width;
  }
}

TEST_P(Launch, OffsetsPastTwoBillionDoNotWrap) {
  constexpr int64_t n = (int64_t{1} << 31) + 5, tail = 3000;
  const Buffer x = Buffer::allocate(device, DType::I8, n),
               out = Buffer::allocate(device, DType::I8, n);
  x.slice(n - tail, tail)
      .write(std::as_bytes(std::span<const int8_t>(std::vector<int8_t>(tail, 21))));
  if (device.kind() == DeviceKind::Cuda) {
    add[overElements(n)](x, x, out, n, arg("BLOCK_SIZE") = 1024);
  } else {
    // Only the last programs run, so that the host need not touch 4 GB.
    kernelOf(
        "def k(x, out, n, first):\n    i = (first + tl.program_id(0)) * 1024 + tl.arange(0, 1024)\n"
        "    tl.store(out + i, 2 * tl.load(x + i, i < n), i < n)\n")[5](x, out, n, n / 1024 - 4);
  }
  EXPECT_EQ(out.slice(n - tail, tail).toVector<int8_t>(), std::vector<int8_t>(tail, 42));
}

TEST_P(Launch, ABarePointerWrapsOnlyWhatIsData) {
  const Buffer out = Buffer::zeros(device, DType::I64, 4);
  kernelOf("def k(out, big):\n    i = tl.arange(0, 4) * big\n    tl.store(out + i // big, i)\n")[1](
      Pointer{device, DType::I64, out.data()}, 1 << 30);
  EXPECT_EQ(out.toVector<int64_t>(),
            (std::vector<int64_t>{0, 1 << 30, -(int64_t{1} << 31), -(1 << 30)}));
}

TEST_P(Launch, GridsRunPastTheHardwaresHeight) {
  const Kernel mark = kernelOf("def k(out):\n    i = tl.program_id(1) * tl.num_programs(2) + "
                               "tl.program_id(2)\n    tl.store(out + i, i)\n");
  for (const Grid grid : {Grid(1, 70000, 2), Grid(1, 2, 70000)}) {
    const Buffer out = Buffer::zeros(device, DType::F32, 140000);
    mark[grid](out);
    EXPECT_EQ(out.toVector<float>(), counting(140000));
  }
}

TEST_P(Launch, CppTypesMapToKernelTypes) {
  const Buffer out = Buffer::zeros(device, DType::F64, 2);
  kernelOf("def k(out, flag, small, large, huge, real, nothing, name, kind):\n"
           "    tl.static_assert(flag.dtype == tl.int1 and small.dtype == tl.int32 and large.dtype "
           "== tl.int64 and huge.dtype == tl.uint64)\n"
           "    tl.static_assert(real.dtype == tl.float32 and nothing is None and name == 'relu' "
           "and kind == tl.float16)\n"
           "    tl.store(out, tl.full((), 1, tl.float64) * real)\n    tl.store(out + 1, large + "
           "small + flag)\n")[1](out, true, int64_t{1}, int64_t{1} << 40, ~uint64_t{0}, 0.1,
                                 nullptr, "relu", DType::F16);
  EXPECT_EQ(out.toVector<double>(), (std::vector<double>{0.1, 0x1p40 + 2}));
}

TEST_P(Launch, ThreadsShareAKernel) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (size_t i = 0; i < 4; ++i)
    threads.emplace_back([this, i] {
      checkAdd(5000 + i, i % 2);
      const Buffer out = Buffer::zeros(device, DType::I32, 1);
      kernelOf("def k(out, N: tl.constexpr):\n    tl.store(out, tl.sum(tl.arange(0, N)))\n")[1](
          out, 64 << i);
      EXPECT_EQ(out.toVector<int32_t>()[0], (64 << i) * ((64 << i) - 1) / 2);
    });
  threads.clear();
  EXPECT_EQ(add.variantCount(), 2U);
}

TEST_P(Launch, WrongCallsAreRefused) {
  const Buffer x = Buffer::zeros(device, DType::F32, 8);
  const Argument block = arg("BLOCK_SIZE") = 8;
  EXPECT_EQ(errorOf([&] { add[1](x, x, x, 8); }),
            "kernel 'add_kernel' needs a value for constexpr 'BLOCK_SIZE'");
  EXPECT_EQ(errorOf([&] { add[1](x, x, x, 8, 8, 8); }),
            "too many arguments: kernel 'add_kernel' takes 5");
  EXPECT_EQ(errorOf([&] { add[-1](x, x, x, 8, block); }),
            "the grid has -1 programs on axis 0; it must have 0 to 2147483647");
  EXPECT_TRUE(errorOf([&] {
                add[1](x, x, x, 8, block, arg("launch_cooperative_grid") = true);
              }).starts_with("a cooperative launch is not supported"));
  EXPECT_TRUE(errorOf([&] {
                Buffer::allocate(device, DType::F32, size_t{1} << 50);
              }).starts_with("cannot allocate"));
  const Buffer elsewhere =
      Buffer::zeros(device == Device::cpu() ? Device::sim() : Device::cpu(), DType::F32, 8);
  EXPECT_TRUE(errorOf([&] {
                add[1](x, elsewhere, x, 8, block);
              }).starts_with("argument 'y' of kernel 'add_kernel' is on "));
}

TILE_ON_ALL_DEVICES(Launch);

TEST(Cpu, TheThreadCountChangesNoResult) {
  const Buffer x = Buffer::from(Device::cpu(), counting(1 << 20)),
               out = Buffer::zeros(Device::cpu(), DType::F32, 1 << 20);
  const Kernel scale = openKernels("multiply").kernel("scale_kernel");
  for (const unsigned threads : {1, 2, 1000, 0}) {
    setCpuThreads(threads);
    scale[overElements(1 << 20)](x, threads + 1, out, 1 << 20, arg("BLOCK_SIZE") = 256);
    EXPECT_EQ(out.toVector<float>()[1 << 19], static_cast<float>((threads + 1) << 19));
  }
}

} // namespace
} // namespace tile::test
