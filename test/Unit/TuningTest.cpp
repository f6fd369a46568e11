// `@triton.heuristics` and `@triton.autotune`, from source and from C++.
#include "Files.h"

namespace tile::test {
namespace {

using testing::HasSubstr;

class Tuning : public OnDevice {
protected:
  /// What the heuristic gives for `A`.
  double evaluate(const std::string &function, int64_t n, const Argument &x = nullptr,
                  const std::string &before = "") {
    const Buffer out = Buffer::zeros(device, DType::F64, 1);
    Module::fromSource(
        imports + "import math\nimport torch\n" + before + "\n@triton.heuristics({'A': " +
        function + "})\n@triton.jit\ndef k(out, n, x, A: tl.constexpr):\n    tl.store(out, A)\n")
        .kernel()[1](out, n, x);
    return out.toVector<double>()[0];
  }

  Scratch scratch;
};

TEST_P(Tuning, HeuristicsFollowPython) {
  EXPECT_EQ(evaluate("lambda args: triton.next_power_of_2(args['n'])", 1000), 1024);
  EXPECT_EQ(evaluate("lambda a: a['n'] // 4 * 100 + a['n'] % 4", -7), -199);
  EXPECT_EQ(evaluate("lambda a: min(max(a['n'], 16), 64) / 128", 3), 0.125);
  EXPECT_EQ(evaluate("lambda a: 2 ** math.ceil(math.log2(a['n']))", 33), 64);
  EXPECT_EQ(evaluate("lambda a: a['n'] % 8 == 0 and a['x'] is None", 16), 1);
  EXPECT_EQ(evaluate("lambda a: {1: 5, 2: 7}.get(a['n'], 9) + (a['n'] in (2, 3))", 2), 8);
  const Buffer half = Buffer::zeros(device, DType::F16, 1);
  EXPECT_EQ(
      evaluate("lambda a: a['x'].element_size() if a['x'].dtype == torch.float16 else 0", 1, half),
      2);
  EXPECT_EQ(evaluate("grow", 300, nullptr,
                     "def grow(args):\n    size = 16\n    while size < args['n']:\n        size *= "
                     "2\n    return size\n"),
            512);
  EXPECT_THAT(errorOf([&] { evaluate("lambda a: 1 // a['n']", 0); }),
              HasSubstr("heuristic for 'A' of kernel 'k' fails: '//' divides by zero"));
}

TEST_P(Tuning, HostCodeMattersOnlyWhereItIsReached) {
  const std::string function = "lambda a: 3 if a['n'] < 10 else torch.cuda.device_count()";
  EXPECT_EQ(evaluate(function, 5), 3);
  EXPECT_THAT(errorOf([&] { evaluate(function, 50); }),
              HasSubstr("needs values for A, since its decorators need host code: <source>:6:"));
  EXPECT_THAT(errorOf([&] { evaluate("lambda a: a['x'].shape[0]", 1); }),
              HasSubstr("cannot use 'shape'"));

  const Kernel kernel =
      Module::fromSource(
          imports + "import host\n@libtuner(configs=host.configs(), key=['n'])\n@triton.jit\n"
                    "def k(out, n, A: tl.constexpr, B: tl.constexpr):\n    tl.store(out, A + B)\n")
          .kernel();
  const Buffer out = Buffer::zeros(device, DType::I32, 1);
  EXPECT_THAT(errorOf([&] { kernel[1](out, 1); }), HasSubstr("needs values for A, B"));
  kernel[1](out, 1, 2, arg("B") = 3);
  EXPECT_EQ(out.toVector<int32_t>()[0], 5);
}

/// It adds in place, and is fast only where SLOW is 0. The first config does not compile.
const std::string counter = imports + R"(
def configs():
    found = []
    for block, slow in ((3, 0), (64, 200000), (128, 0), (256, 200000)):
        found.append(triton.Config({"BLOCK": block, "SLOW": slow}, num_warps=1))
    return found

@triton.autotune(configs(), key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def count(data, chosen, n, BLOCK: tl.constexpr, SLOW: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(data + i, tl.load(data + i, i < n) + 1, i < n)
    noise = n
    for _ in range(SLOW):
        noise = noise * 3 ^ noise >> 5
    tl.store(chosen + tl.arange(0, 2), tl.where(tl.arange(0, 2) == 0, BLOCK + EVEN, noise))
)";

auto cover(int64_t n) {
  return [n](const Meta &meta) { return cdiv(n, meta["BLOCK"]); };
}

TEST_P(Tuning, RestoresBuffersAndKeepsItsResult) {
  if (device.kind() == DeviceKind::Sim)
    GTEST_SKIP() << "the simulator times nothing";
  const Buffer data = Buffer::zeros(device, DType::I32, 256),
               chosen = Buffer::zeros(device, DType::I32, 2);
  const Kernel kernel = Module::fromSource(counter).kernel();
  kernel[cover(256)](data, chosen, 256);
  EXPECT_EQ(data.toVector<int32_t>(), std::vector(256, 1));
  EXPECT_EQ(kernel.variantCount(), 3);
  const int32_t winner = chosen.toVector<int32_t>()[0];
  EXPECT_THAT(winner, testing::AnyOf(65, 129, 257));

  // As in another process.
  const Kernel again = Module::fromSource(counter).kernel();
  again[cover(256)](data, chosen, 256);
  EXPECT_EQ(again.variantCount(), 1);
  EXPECT_EQ(chosen.toVector<int32_t>()[0], winner);
  again[cover(100)](data, chosen, 100);
  EXPECT_EQ(again.variantCount(), 4);
  EXPECT_EQ(data.toVector<int32_t>()[99], 3);
}

TEST_P(Tuning, GivenValuesAreNotTuned) {
  const Buffer data = Buffer::zeros(device, DType::I32, 256),
               chosen = Buffer::zeros(device, DType::I32, 2);
  const Kernel kernel = Module::fromSource(counter).kernel();
  kernel[cover(256)](data, chosen, 256, arg("BLOCK") = 32, arg("SLOW") = 0, arg("EVEN") = false);
  EXPECT_EQ(chosen.toVector<int32_t>()[0], 32);
  EXPECT_EQ(kernel.variantCount(), 1);
  EXPECT_THAT(errorOf([&] { kernel[1](data, chosen, 256, arg("BLOCK") = 5); }),
              HasSubstr("power of two"));
}

TEST_P(Tuning, APointerWithNoExtentIsWrittenOnce) {
  std::string warnings;
  const Buffer data = Buffer::zeros(device, DType::I32, 64),
               chosen = Buffer::zeros(device, DType::I32, 2);
  Module::fromSource(counter, {.log = [&](const std::string &text) { warnings += text; }})
      .kernel()[cover(64)](Pointer{device, DType::I32, data.data()}, chosen, 64, arg("SLOW") = 0);
  EXPECT_EQ(data.toVector<int32_t>(), std::vector(64, 1));
  EXPECT_EQ(warnings.find("untimed") == std::string::npos, device.kind() == DeviceKind::Sim);
}

TEST_P(Tuning, WorksFromCpp) {
  const Kernel plain =
      kernelOf("def k(out, n, BLOCK: tl.constexpr, KIND: tl.constexpr):\n"
               "    tl.store(out, tl.load(out) + (BLOCK if KIND == 'big' else -BLOCK))\n");
  const Kernel tuned =
      plain
          .withHeuristic("KIND",
                         [](const Meta &meta) {
                           return Constant(meta["n"] > meta["BLOCK"] ? "big" : "small");
                         })
          .withAutotune({{{{"BLOCK", 8}, {"num_warps", 2}}, {{"BLOCK", 16}}}, {"n"}});
  const Buffer out = Buffer::zeros(device, DType::I32, 1);
  tuned[1](out, 100);
  EXPECT_THAT(out.toVector<int32_t>()[0], testing::AnyOf(8, 16));
  EXPECT_THAT(errorOf([&] { plain[1](out, 100); }),
              HasSubstr("needs a value for constexpr 'BLOCK'"));
  EXPECT_THAT(errorOf([&] { plain.withAutotune({{{{"BLOK", 8}}}}); }),
              HasSubstr("no parameter 'BLOK'"));
}

TILE_ON_ALL_DEVICES(Tuning);

} // namespace
} // namespace tile::test
