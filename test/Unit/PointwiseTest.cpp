// `pointwise_dynamic` in source and from C++, and fusion.
#include "Devices.h"

namespace tile::test {
namespace {

using testing::HasSubstr;
using Complex = std::complex<float>;
using Floats = std::vector<float>;

Module moduleOf(const std::string &text, SourceOptions options = {}) {
  return Module::fromSource(
      "import triton\nimport triton.language as tl\n"
      "from flag_gems.utils import pointwise_dynamic, CodeGenConfig, ComplexMode\n" +
          text,
      std::move(options));
}

/// `signature` is such as `f(x, y)`.
std::string define(const std::string &options, const std::string &signature,
                   const std::string &result) {
  return "@pointwise_dynamic(" + options + ")\n@triton.jit\ndef " + signature + ":\n    return " +
         result + "\n";
}

Pointwise functionOf(const std::string &options, const std::string &parameters,
                     const std::string &result) {
  return moduleOf(define(options, "f(" + parameters + ")", result)).pointwise();
}

constexpr const char *binary = "promotion_methods=[(0, 1, 'DEFAULT')]";

class PointwiseCalls : public OnDevice {
protected:
  template <typename T> Tensor make(std::initializer_list<T> values) {
    return Tensor::from(device, values, {static_cast<int64_t>(values.size())});
  }
  Tensor random(const std::string &description, uint64_t stream) {
    return HostTensor::generate("randn:" + description, stream).toTensor(device);
  }
};

std::vector<std::byte> bitsOf(const Tensor &tensor) {
  return HostTensor::download(tensor).toRowMajor().data;
}

TEST_P(PointwiseCalls, EachPromotionMethodGivesItsType) {
  auto apply = [&](const std::string &method, const std::string &result, const Tensor &x) {
    return functionOf("promotion_methods=[(0, '" + method + "')]", "x", result)({x}).front();
  };
  EXPECT_EQ(apply("INT_TO_FLOAT", "tl.sqrt(x)", make({4})).toVector<float>()[0], 2);
  EXPECT_EQ(apply("BOOL_TO_LONG", "x + x", make({true})).toVector<int64_t>()[0], 2);
  EXPECT_EQ(apply("ALWAYS_BOOL", "x > 1", make({2.0})).dtype(), DType::Bool);
  EXPECT_EQ(apply("COMPLEX_TO_FLOAT", "-x", make({2.0})).toVector<double>()[0], -2);

  const Tensor half = evaluate(make({300.0F}), {Tensor::empty(device, DType::F16, {1})});
  auto asFloat = [&](const Tensor &x) { return add(x, make({0.0F})).toVector<float>()[0]; };
  EXPECT_EQ(asFloat(apply("DEFAULT", "x * x * 0.0625", half)), 5624);
  EXPECT_EQ(asFloat(apply("NO_OPMATH", "x * x * 0.0625", half)), INFINITY);
  EXPECT_EQ(asFloat(apply("DEFAULT", "(x * x).to(x.dtype) * 0.0625", half)), INFINITY);
  EXPECT_EQ(asFloat(apply("DEFAULT", "(x.to(tl.int16, bitcast=True) + 1).to(x.dtype, bitcast=True)",
                          half)),
            300.25);
}

TEST_P(PointwiseCalls, TakeSeveralOutputsAndUnpromotedInputs) {
  const Pointwise f = functionOf("is_tensor=[True, True, False], num_outputs=2, "
                                 "promotion_methods=[((1, 2), 'DEFAULT'), (1, 'ALWAYS_BOOL')]",
                                 "mask, x, fill", "tl.where(~mask, x, fill), x > 0");
  const Tensor x = make({-1.0F, 2.0F});
  const std::vector<Tensor> results = f({make({true, false}), x, 7}, {.out = {x}});
  EXPECT_EQ(x.toVector<float>(), (Floats{7, 2}));
  EXPECT_EQ(bitsOf(results[1]), (std::vector{std::byte{0}, std::byte{1}}));
  const Tensor other = make({0.0F, 0.0F});
  EXPECT_THAT(errorOf([&] { f({make({true}), x, 7}, {.out = {other, other}}); }),
              HasSubstr("two outputs"));
}

TEST_P(PointwiseCalls, NumbersFollowTheirDeclarations) {
  const Pointwise f =
      functionOf("dtypes=[None, float, int], promotion_methods=[(0, 'INT_TO_FLOAT')]",
                 "x, a, n: tl.constexpr", "x * a.dtype.is_floating() + len(range(n))");
  EXPECT_EQ(f({make({1}), 2, 3}).front().toVector<float>()[0], 4);
  EXPECT_THAT(errorOf([&] { f({make({1}), 2, 3.5}); }),
              HasSubstr("input 'n' of 'f' is declared as int"));
  EXPECT_THAT(errorOf([&] { f({1, 2, 3}); }), HasSubstr("input 'x' of 'f' must be a tensor"));
  EXPECT_THAT(errorOf([&] { f({make({1}), make({1}), 3}); }), HasSubstr("must not be a tensor"));
  const Pointwise named = functionOf("is_tensor=[True, False], promotion_methods=[(0, 'DEFAULT')]",
                                     "x, kind", "-x if kind == 'it\\'s' else x");
  EXPECT_EQ(named({make({1}), Constant("it's")}).front().toVector<int32_t>()[0], -1);
  EXPECT_EQ(named({make({1}), Constant("else")}).front().toVector<int32_t>()[0], 1);
}

TEST_P(PointwiseCalls, AJitFunctionGetsItsSchemaFromCpp) {
  const Pointwise f = moduleOf("@triton.jit\ndef twice(x, y):\n    return 2 * x + y\n")
                          .pointwise("twice", {.outputs = {{{0, 1}}}});
  EXPECT_EQ(f({make<uint8_t>({200}), make<int8_t>({-1})}).front().toVector<int16_t>()[0], 399);
  EXPECT_THAT(errorOf([&] { f({make({Complex(1, 2)}), make({1})}); }),
              HasSubstr("not registered for complex"));
  EXPECT_EQ(
      f.withComplexElementwise()({make({Complex(1, 2)}), make({1})}).front().toVector<Complex>()[0],
      Complex(3, 4));
}

TEST_P(PointwiseCalls, ComplexRegistrationsAreRead) {
  const std::string numbers = std::string("is_tensor=[True, False, False], ") + binary;
  const Module module =
      moduleOf(define(std::string("is_tensor=[True, True, False], ") + binary, "both(x, y, k)",
                      "x - y * k") +
               define(numbers, "one(x, y, k)", "x * 0") +
               define("promotion_methods=[(0, 'COMPLEX_TO_FLOAT')]", "norm(x)", "x * x") +
               define(binary, "parts(re, im)", "re * re + im * im") +
               "both.register_complex(mode=ComplexMode.ELEMENTWISE)\n"
               "one.register_complex(ComplexMode.ELEMENTWISE, tensorize_scalars=True, "
               "fallback_target=both)\n"
               "norm.register_complex(mode=ComplexMode.CROSS, cross_kernel=parts)\n");
  const Tensor z = make({Complex(3, 4)});
  EXPECT_EQ(module.pointwise("one")({z, 1, 2}).front().toVector<Complex>()[0], Complex(1, 4));
  EXPECT_EQ(
      module.pointwise("one")({make({1.0F}), Complex(0, 1), 2}).front().toVector<Complex>()[0],
      Complex(1, -2));
  EXPECT_EQ(module.pointwise("one")({make({1.0F}), 1, 2}).front().toVector<float>()[0], 0);
  EXPECT_EQ(module.pointwise("norm")({z}).front().toVector<float>()[0], 25);
  EXPECT_THAT(errorOf([&] { module.pointwise("both")({z, z, Complex(0, 1)}); }),
              HasSubstr("input 'k' of 'both' is complex"));
}

TEST_P(PointwiseCalls, StayWithinTheLimitsOfTheirConfig) {
  const Pointwise f = functionOf(
      std::string(binary) + ", config=CodeGenConfig(100, (3, 1, 1), 1, True, prefer_1d_tile=False)",
      "x, y", "x + y + tl.where((x.numel <= 100) & (tl.num_programs(0) <= 3), 0, 1)");
  const Tensor a = counting(device, {70, 50}), b = counting(device, {50, 70}).permute({1, 0});
  EXPECT_EQ(bitsOf(f({a, b}).front()), bitsOf(add(a, b)));
}

TEST_P(PointwiseCalls, ANewShapeOfTheSamePatternIsNotCompiled) {
  const Pointwise f = functionOf(binary, "x, y", "x + y");
  for (int64_t n : {1, 7, 64, 5001})
    f({counting(device, {n, 3}), counting(device, {n, 3})});
  EXPECT_EQ(f.variantCount(), 1);
  for (auto [rows, columns] : {std::pair(3, 5), {100, 77}, {2, 3001}})
    f({counting(device, {2, rows, columns}), counting(device, {columns})});
  EXPECT_EQ(f.variantCount(), 2);
  for (auto [rows, columns] : {std::pair(64, 128), {256, 96}, {160, 320}})
    f({counting(device, {rows, columns}), counting(device, {columns, rows}).permute({1, 0})});
  EXPECT_EQ(f.variantCount(), 3);
}

TEST_P(PointwiseCalls, ThreeMemoryOrdersMeet) {
  const Pointwise f =
      functionOf("promotion_methods=[(0, 1, 2, 'DEFAULT')]", "x, y, z", "x + y + z");
  const Tensor a = counting(device, {17, 20, 33}),
               b = counting(device, {33, 17, 20}).permute({1, 2, 0}),
               c = counting(device, {20, 33, 17}).permute({2, 0, 1});
  Floats wanted = a.toVector<float>();
  for (const Tensor &other : {b, c})
    std::ranges::transform(wanted, other.toVector<float>(), wanted.begin(), std::plus());
  EXPECT_EQ(f({a, b, c}).front().toVector<float>(), wanted);
}

TEST_P(PointwiseCalls, FusionIsOneKernelWithTheBitsOfSeparateCalls) {
  // The newest function counts a fused kernel, so the built-in ones are loaded first.
  fix(counting(device, {1}) * 1 + 1);
  for (const std::string type : {"f32", "f16", "bf16", "f64"}) {
    const Pointwise product = functionOf(binary, "x, y", "x * y"),
                    axpy = functionOf("promotion_methods=[(0, 1, 2, 'DEFAULT')]", "x, y, z",
                                      "x * y + z"),
                    sum = functionOf(binary, "x, y", "x + y");
    const Tensor a = random(type + ":33x70", 1), b = random(type + ":70x33", 2).permute({1, 0}),
                 c = random(type + ":70", 3);
    const Tensor fused = sum({product.lazy({a, b})[0], axpy.lazy({a, b, c * 100.1})[0]}).front();
    EXPECT_EQ(product.variantCount() + axpy.variantCount() + sum.variantCount(), 1);
    EXPECT_EQ(bitsOf(fused),
              bitsOf(sum({product({a, b})[0], axpy({a, b, multiply(c, 100.1)})[0]}).front()))
        << type;
    EXPECT_EQ(bitsOf(fix(a * b + c)), bitsOf(fix(add(multiply(a, b), c)))) << type;
    EXPECT_EQ(bitsOf(evaluate(a * b + c)), bitsOf(add(multiply(a, b), c))) << type;
  }
}

TEST_P(PointwiseCalls, FusionKeepsEachStepsType) {
  const Tensor bytes = make<int8_t>({100, -7});
  const Term wrapped = bytes + bytes;
  EXPECT_EQ(add(lazy::fix(wrapped * 0.5), wrapped).toVector<float>(), (Floats{-84, -21}));
  EXPECT_THAT(errorOf([&] { return bytes + make({1, 2, 3}); }), HasSubstr("do not broadcast"));
  EXPECT_THAT(errorOf([&] { add(bytes.slice(0, 1, 2, -1) * 2, 1, 1, {bytes}); }),
              HasSubstr("partly overlaps"));
}

TILE_ON_ALL_DEVICES(PointwiseCalls);

TEST(PointwiseSource, MistakesGetTheirPosition) {
  auto errorFor = [](const std::string &options, const std::string &result = "x") {
    return errorOf([&] { functionOf(options, "x", result)({counting(Device::cpu(), {2})}); });
  };
  EXPECT_THAT(errorFor("promotion_methods=[(0, 'BEST')]"),
              HasSubstr(":4:38: error: a promotion must end in one of DEFAULT"));
  EXPECT_THAT(errorFor("promotion_methods=[(1, 'DEFAULT')]"),
              HasSubstr(":4:2: error: 'f' has 1 parameter(s), but a promotion names number 1"));
  EXPECT_THAT(errorFor(""), HasSubstr("needs a promotion method"));
  const std::string unary = "promotion_methods=[(0, 'DEFAULT')]";
  EXPECT_THAT(errorFor(unary + ", is_tensor=[True, False]"), HasSubstr("is_tensor has 2 entries"));
  EXPECT_THAT(errorFor(unary + ", num_outputs=2"), HasSubstr("num_outputs is 2"));
  EXPECT_THAT(errorFor(unary + ", fast=True"), HasSubstr("this argument is not supported"));
  EXPECT_THAT(errorFor(unary, "x, x"), HasSubstr(":6:5: error: 'f' must return 1 tile(s)"));
  EXPECT_THAT(errorFor(unary, "tl.arange(0, 2)"),
              HasSubstr(":6:5: error: 'f' must return 1 tile(s)"));
  EXPECT_THAT(errorFor(unary, "x + y"), HasSubstr(":7:16: error:"));
}

TEST(PointwiseSource, AConfigThatNeedsHostCodeIsLeftOut) {
  std::string warnings;
  const Pointwise f =
      moduleOf("import host\n" +
                   define("promotion_methods=[(0, 'DEFAULT')], config=host.config()", "f(x)", "-x"),
               {.log = [&](const std::string &text) { warnings += text; }})
          .pointwise();
  EXPECT_EQ(f({counting(Device::cpu(), {2})}).front().toVector<float>()[1], -1);
  EXPECT_THAT(warnings, HasSubstr("warning: ignoring the config"));
}

TEST(PointwiseSource, AnExpressionHasALimitedDepth) {
  Term term = counting(Device::cpu(), {2}) + 1;
  EXPECT_THAT(errorOf([&] {
                for (int i = 0; i < 300; ++i)
                  term = term + term;
              }),
              HasSubstr("limit of 256 calls"));
  EXPECT_EQ(evaluate(term).toVector<float>()[0], INFINITY);
}

} // namespace
} // namespace tile::test
