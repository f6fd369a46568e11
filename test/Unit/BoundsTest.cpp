// Bounds checks on every device. Random kernels are checked in RandomKernelTest.cpp.
#include "Devices.h"

#include <random>

namespace tile::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const Argument checked = arg("check_accesses") = true;

class Bounds : public OnDevice {
protected:
  template <typename... Values>
  std::string launch(const Kernel &kernel, Grid grid, const Values &...values) {
    return errorOf([&] {
      kernel[grid](values..., checked);
      device.synchronize();
    });
  }
  Buffer zeros(size_t size, DType dtype = DType::I32) { return Buffer::zeros(device, dtype, size); }
  Buffer integers(const std::vector<int32_t> &values) { return Buffer::from(device, values); }
};

TEST_P(Bounds, AMissingMaskIsReportedAndHarmsNothing) {
  const Kernel fill = kernelOf(R"(def fill(out, B: tl.constexpr):
    tl.store(out + tl.program_id(0) * B + tl.arange(0, B), 7))");
  for (int block : {1, 16, 1024, 32768}) {
    const Buffer memory = zeros(size_t{4} * block);
    const std::string size = std::to_string(3 * block - 1);
    EXPECT_THAT(
        launch(fill, 3, memory.slice(0, 3 * block - 1), block),
        AllOf(HasSubstr("<source>:5:5: error: out-of-bounds store of 4 bytes at element " + size),
              HasSubstr(" of 'out', which has " + size + ", in program (2, 0, 0)"),
              HasSubstr("tl.store(out + ")));
    const std::vector<int32_t> values = memory.toVector<int32_t>();
    EXPECT_THAT(std::span(values).subspan(3 * block - 1), testing::Each(0));
    EXPECT_EQ(launch(fill, 4, memory, block), "no error");
  }
}

TEST_P(Bounds, LoadedIndicesAreCheckedWhereTheMaskIsTrue) {
  const Kernel gather = kernelOf(R"(def gather(table, indices, out, n):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(table + tl.load(indices + i), i < n)))");
  const Buffer table = integers({10, 11, 12}), out = zeros(4);
  EXPECT_EQ(launch(gather, 1, table, integers({2, 0, 1, -1}), out, 3), "no error");
  EXPECT_THAT(out.toVector<int32_t>(), testing::ElementsAre(12, 10, 11, 0));
  EXPECT_THAT(launch(gather, 1, table, integers({2, 0, 1, -1}), out, 4),
              HasSubstr("load of 4 bytes at element -1 of 'table', which has 3"));
  EXPECT_THAT(launch(gather, 1, table, integers({2, 2000000000, 1, 0}), out, 4),
              HasSubstr("at element 2000000000 of 'table'"));
}

TEST_P(Bounds, WhatIsProvedRunsTheUncheckedCode) {
  const Kernel kernel = kernelOf(R"(def kernel(x, out, height, width, stride):
    first = tl.program_id(0) // 2 * 16
    if first >= height:
        return
    rows, columns = first + tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    pointers = x + rows * stride + columns
    total = tl.zeros((16, 16), tl.int32)
    for k in range(tl.cdiv(width, 16)):
        total += tl.load(pointers, (rows < height) & (columns < width - 16 * k))
        pointers += 16
    for k in range(tl.program_id(0) % 2, min(width, 5), 2):
        tl.atomic_add(out + (rows % height) * 5 + k, tl.sum(total, 1, keep_dims=True)))");
  const Buffer x = zeros(40 * 51 - 14), out = zeros(200);
  kernel[8](x, out, 40, 37, 51);
  EXPECT_EQ(launch(kernel, 8, x, out, 40, 37, 51), "no error");
  EXPECT_EQ(kernel.variantCount(), 1U);
  EXPECT_THAT(launch(kernel, 8, x, out, 40, 38, 51),
              HasSubstr("at element 2026 of 'x', which has 2026"));
  EXPECT_THAT(launch(kernel, 8, x, out.slice(0, 199), 40, 37, 51),
              HasSubstr("atomic of 4 bytes at element 199 of 'out'"));
}

TEST_P(Bounds, LoopsFailExactlyWhereAnElementIsOutside) {
  const Kernel kernel = kernelOf(R"(def kernel(x, first, end, step, advance, period, n):
    i = tl.program_id(0) * 4 + tl.arange(0, 4)
    pointers = x + i // period + i % period * 2
    for k in range(first, end, step):
        tl.atomic_add(pointers + min(k, 9), 1, i + k < n)
        pointers += advance)");
  std::mt19937 random(1);
  auto pick = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  const Buffer memory = zeros(200);
  for (int round = 0; round < 400; ++round) {
    const int first = pick(-1, 12), end = pick(-2, 16), step = pick(-2, 5), advance = pick(-1, 6),
              period = pick(1, 7), n = pick(0, 24), programs = pick(1, 3);
    int low = 0, high = -1;
    for (int k = first, moved = 0; step * k < step * end; k += step, moved += advance)
      for (int i = 0; i < std::min(4 * programs, n - k); ++i) {
        const int at = i / period + i % period * 2 + std::min(k, 9) + moved;
        low = std::min(low, at);
        high = std::max(high, at);
      }
    const int size = std::max(high + pick(0, 1), 0);
    ASSERT_EQ(launch(kernel, programs, memory.slice(32, size), first, end, step, advance, period,
                     n) != "no error",
              low < 0 || high >= size)
        << "round " << round;
  }
}

TEST_P(Bounds, WideOffsetsAreCheckedToo) {
  // The bare pointer makes all offsets 64 bits wide.
  const Kernel kernel = kernelOf(R"(def kernel(x, bare, start):
    i = start + tl.arange(0, 4)
    tl.store(x + i * 2, 1, i >= 0))");
  const Buffer x = zeros(8);
  const Pointer bare{device, DType::I32, x.data()};
  EXPECT_EQ(launch(kernel, 1, x, bare, 0), "no error");
  EXPECT_THAT(launch(kernel, 1, x, bare, 2147483647), HasSubstr(" of 'x', which has 8"));
}

TEST_P(Bounds, AnOffsetThatWrapsIsNotProved) {
  const Kernel kernel = kernelOf(R"(def kernel(x, start):
    i = start + tl.arange(0, 4)
    tl.store(x + i, 1, i < 8))");
  EXPECT_THAT(launch(kernel, 1, zeros(8), 2147483645), HasSubstr("2147483648 of 'x'"));
}

TEST_P(Bounds, CastAndChosenPointersKeepTheirBuffers) {
  const Kernel cast = kernelOf(R"(def cast(x):
    tl.store(x.to(tl.pointer_type(tl.int64)) + tl.arange(0, 2), 1))");
  EXPECT_EQ(launch(cast, 1, zeros(4)), "no error");
  EXPECT_THAT(launch(cast, 1, zeros(3)), HasSubstr("store of 8 bytes at element 2 of 'x'"));
  const Kernel choose = kernelOf(R"(def choose(a, b, n):
    tl.store((a if tl.program_id(0) == 0 else b) + n * tl.program_id(0), 1))");
  EXPECT_EQ(launch(choose, 2, zeros(1), zeros(4), 3), "no error");
  EXPECT_THAT(launch(choose, 2, zeros(1), zeros(4), 4), HasSubstr("at element 4 of 'b'"));
}

TEST_P(Bounds, AFaultLeavesNoProgramWaiting) {
  const Kernel locks = kernelOf(R"(def locks(lock, out):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + 1, 1)
    tl.atomic_xchg(lock, 0))");
  EXPECT_THAT(launch(locks, 8, zeros(1), zeros(1)), HasSubstr("at element 1 of 'out'"));
  const Kernel polls = kernelOf(R"(def polls(flag):
    while tl.load(flag + 1, volatile=True) == 0:
        pass)");
  EXPECT_THAT(launch(polls, 2, zeros(1)), HasSubstr("at element 1 of 'flag'"));
}

TEST_P(Bounds, TheFactorsOfADotAreChecked) {
  const Kernel product = kernelOf(R"(def product(a, b, out, depth):
    i = tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, depth, 64):
        total += tl.dot(tl.load(a + i[:, None] * depth + (k + i)[None, :]),
                        tl.load(b + (k + i)[:, None] * 64 + i[None, :]))
    tl.store(out + i[:, None] * 64 + i[None, :], total))");
  const Buffer whole = zeros(8192, DType::F16), out = zeros(4096, DType::F32);
  EXPECT_THAT(launch(product, 1, whole, whole.slice(0, 8191), out, 128),
              HasSubstr("at element 8191 of 'b'"));
  EXPECT_EQ(launch(product, 1, whole, whole, out, 128), "no error");
}

TEST_P(Bounds, WhatCannotBeCheckedIsSaidOnce) {
  std::string log;
  const Kernel kernel = Module::fromSource(R"(import triton, triton.language as tl
@triton.jit
def kernel(bare, x):
    tl.store(bare, tl.load(bare + 1))
    tl.store((x.to(tl.int64) + 4).to(x.dtype), 1))",
                                           {.log = [&](const std::string &text) { log += text; }})
                            .kernel();
  const Buffer first = zeros(2);
  for (size_t size : {2, 3})
    EXPECT_EQ(launch(kernel, 1, Pointer{device, DType::I32, first.data()}, zeros(size)),
              "no error");
  const std::string bare = "4:20: warning: accesses through 'bare', a bare pointer, are unchecked";
  EXPECT_THAT(log, AllOf(HasSubstr(bare),
                         HasSubstr("5:5: warning: accesses through pointers made from integers")));
  EXPECT_EQ(log.find("a bare pointer"), log.rfind("a bare pointer"));
}

TILE_ON_ALL_DEVICES(Bounds);

} // namespace
} // namespace tile::test
