// Recording a manifest, bundling it, and running from the bundle.
#include "Files.h"

namespace tile::test {
namespace {

using testing::HasSubstr;
using Floats = std::vector<float>;

const std::string source = imports + R"(
from flag_gems.utils import ComplexMode, pointwise_dynamic

@triton.autotune([triton.Config({"UNROLL": 1}), triton.Config({"UNROLL": 2})], key=[])
@triton.heuristics({"BLOCK": lambda args: 64 if args["n"] < 100 else 256})
@triton.jit
def scale(x, out, n, stride, BLOCK: tl.constexpr, UNROLL: tl.constexpr, factor=2.0):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.exp2(tl.load(x + i * stride, i < n) * 0) * tl.load(x + i * stride, i < n) * factor, i < n)

@pointwise_dynamic(is_tensor=[True, True, False], promotion_methods=[(0, 1, "DEFAULT")])
@triton.jit
def axpy(x, y, alpha):
    return x + y * alpha

axpy.register_complex(mode=ComplexMode.ELEMENTWISE)
)";

class Bundles : public OnDevice {
protected:
  Module bundle(const std::string &manifest) const {
    return Module::fromBundle(
        makeBundle(manifest, std::array{Target{DeviceKind::Cuda, 80}, Target{DeviceKind::Cpu, 0}}));
  }
  Module record(const std::function<void(const Module &)> &warmUp) const {
    recordManifest(scratch.path / "manifest");
    warmUp(Module::fromFile(file));
    recordManifest("");
    fs::remove_all(scratch.cache());
    return bundle(scratch.read("manifest"));
  }
  Floats scale(const Kernel &kernel, const Tensor &x) const {
    const Tensor out = Tensor::empty(device, DType::F32, x.shape());
    kernel[([&](const Meta &meta) { return cdiv(x.size(), meta["BLOCK"]); })](x, out, x.size(),
                                                                              x.strides()[0]);
    return out.toVector<float>();
  }

  Scratch scratch;
  const std::string file = scratch.write("kernels.py", source);
};

TEST_P(Bundles, ServeArgumentsThatTheWarmUpDidNotSee) {
  const Tensor x = counting(device, {400});
  const Module module = record(
      [&](const Module &fromSource) { scale(fromSource.kernel("scale"), x.slice(0, 0, 64)); });
  fs::remove(file);
  const Kernel kernel = module.kernel();
  EXPECT_EQ(scale(kernel, x.slice(0, 0, 3)), (Floats{0, 2, 4}));
  // The result of tuning came along.
  EXPECT_EQ(kernel.variantCount(), 1);
  EXPECT_EQ(scale(kernel, x.slice(0, 1, 3, 5)), (Floats{2, 12, 22}));
  EXPECT_EQ(scale(kernel, x.slice(0, 9, 3, -1)), (Floats{18, 16, 14}));
}

TEST_P(Bundles, AMissGivesTheLineThatMendsIt) {
  const Tensor x = counting(device, {400});
  const Module module = record(
      [&](const Module &fromSource) { scale(fromSource.kernel("scale"), x.slice(0, 0, 64)); });
  const std::string message = errorOf([&] { scale(module.kernel(), x); });
  ASSERT_THAT(message, HasSubstr("add this line to its manifest:\n{"));
  EXPECT_EQ(scale(bundle(scratch.read("manifest") + message.substr(message.find('\n'))).kernel(), x)
                .back(),
            798);
}

TEST_P(Bundles, PointwiseCallsRunInAnyPattern) {
  const Tensor a = counting(device, {4, 6}), b = counting(device, {6, 4}).permute({1, 0});
  const Module module = record([&](const Module &fromSource) {
    const Pointwise axpy = fromSource.pointwise("axpy");
    axpy({a, a.slice(0, 0, 1), 2});
    fix(axpy.lazy({a * 0.5, b, 3})[0]);
  });
  const Pointwise axpy = module.pointwise();
  EXPECT_EQ(axpy({a, a.slice(0, 0, 1), 5}).front().toVector<float>(),
            add(a, a.slice(0, 0, 1), 5).toVector<float>());
  EXPECT_EQ(axpy({b.slice(1, 5, 6, -1), a, 5}).front().toVector<float>(),
            add(b.slice(1, 5, 6, -1), a, 5).toVector<float>());
  EXPECT_EQ(fix(axpy.lazy({b * 0.5, b, 3})[0]).toVector<float>(), fix(b * 3.5).toVector<float>());
  const Tensor copy = evaluate(a);
  axpy({copy, copy, 1}, {.out = {copy}});
  EXPECT_EQ(copy.toVector<float>().back(), 46);

  const std::string message = errorOf([&] { axpy({a, std::complex(0.0, 1.0) * a, 0.5}); });
  ASSERT_THAT(message, HasSubstr("no code for this call of 'axpy'"));
  const Tensor mended = bundle(message.substr(message.find('\n')))
                            .pointwise()({a, std::complex(0.0, 1.0) * a, 0.5})
                            .front();
  EXPECT_EQ(mended.toVector<std::complex<float>>()[2], std::complex(2.0F, 1.0F));
}

TEST_P(Bundles, ALineWithoutTunedValuesStandsForAllConfigs) {
  const Kernel kernel = bundle(R"({"file": ")" + file +
                               R"(", "kernel": "scale", "values": {"BLOCK": 64, "stride": 1},)"
                               R"( "types": {"x": "*fp32:16", "out": "*fp32:16", "n": "i32"}})")
                            .kernel("scale");
  EXPECT_EQ(scale(kernel, counting(device, {3})), (Floats{0, 2, 4}));
  EXPECT_EQ(kernel.variantCount(), 2);
}

INSTANTIATE_TEST_SUITE_P(All, Bundles, testing::Values("cpu", "cuda"),
                         [](const auto &info) { return info.param; });

TEST(BundleFiles, FaultsAreNamed) {
  const std::array cpu = {Target{DeviceKind::Cpu, 0}};
  EXPECT_THAT(errorOf([&] { makeBundle("# A comment\r\n\n{\"kernal\": 1}", cpu, "m"); }),
              HasSubstr("m:3:1: error: the key 'kernal' is not known"));
  EXPECT_THAT(errorOf([&] { makeBundle("{", cpu, "m"); }), HasSubstr("m:1:1: error: parse error"));
  const std::string bytes = makeBundle("", cpu);
  EXPECT_THAT(errorOf([&] { Module::fromBundle(bytes).kernel(); }), HasSubstr("has no kernel"));
  EXPECT_THAT(errorOf([&] { Module::fromBundle("import triton"); }),
              HasSubstr("it is not a bundle"));
  EXPECT_THAT(errorOf([&] { Module::fromBundle(bytes.substr(0, 200)); }),
              HasSubstr("damaged or cut off"));
  EXPECT_THAT(errorOf([&] { Module::fromBundle(std::string(bytes).replace(8, 1, "\x09")); }),
              HasSubstr("format version 9"));
}

} // namespace
} // namespace tile::test
