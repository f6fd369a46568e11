// The built-in operators where the rules are subtle, and the registry.
#include "Devices.h"

#include <cmath>
#include <cstring>

namespace tile::test {
namespace {

using testing::HasSubstr;
using Complex = std::complex<float>;

class Operators : public OnDevice {
protected:
  template <typename T> Tensor make(std::initializer_list<T> values) {
    return Tensor::from(device, values, {static_cast<int64_t>(values.size())});
  }
  Tensor as(ElementType type, const Tensor &tensor) {
    return evaluate(tensor, {Tensor::empty(device, type, tensor.shape())});
  }
};

TEST_P(Operators, FixKeepsAllDigitsAndLeavesIntegers) {
  const std::vector<double> fixed = fix(make({16777217.5, 1e300, -0.5, -2.5})).toVector<double>();
  EXPECT_EQ(fixed, (std::vector{16777217.0, 1e300, 0.0, -2.0}));
  EXPECT_TRUE(std::signbit(fixed[2]));
  EXPECT_EQ(fix(make({INT64_MAX})).toVector<int64_t>(), std::vector{INT64_MAX});
  EXPECT_EQ(fix(make({true})).dtype(), DType::Bool);
  EXPECT_THAT(errorOf([&] { fix(make({Complex(1, 2)})); }), HasSubstr("not defined for complex"));
}

TEST_P(Operators, NumbersKeepTheirDigits) {
  EXPECT_EQ(multiply(make({3.0}), 0.1).toVector<double>(), std::vector{3.0 * 0.1});
  EXPECT_EQ(add(make({1.0}), make({1.0}), 1e-12).toVector<double>(), std::vector{1 + 1e-12});
  EXPECT_EQ(add(make({int64_t{1}}), int64_t{1} << 60).toVector<int64_t>()[0],
            (int64_t{1} << 60) + 1);
  // As fp16, the number would be infinite.
  EXPECT_EQ(as(DType::F32, multiply(as(DType::F16, make({0x1p-10F})), 0x1p20)).toVector<float>()[0],
            1024);
}

TEST_P(Operators, ComplexProductsMixTheParts) {
  const Tensor a = make({Complex(1, 2)}), b = make({Complex(3, -1)});
  EXPECT_EQ(multiply(a, b).toVector<Complex>()[0], Complex(5, 5));
  EXPECT_EQ(add(a, b, Complex(0, 2)).toVector<Complex>()[0], Complex(3, 8));
  EXPECT_EQ(add(make({1.0F}), Complex(0, 1), 2).toVector<Complex>()[0], Complex(1, 2));
  const Tensor half = multiply(as(DType::F16, make({2.0F})), Complex(1, 3));
  EXPECT_EQ(half.dtype(), complex32);
  EXPECT_EQ(as(complex64, half).toVector<Complex>()[0], Complex(2, 6));
}

TEST_P(Operators, AddInPlaceTakesAWiderOperandOfTheSameKind) {
  const Tensor a = make({1.0F}), integers = make({1});
  EXPECT_EQ(addInPlace(a, make({0.5}), 3).data(), a.data());
  EXPECT_EQ(a.toVector<float>()[0], 2.5F);
  EXPECT_THAT(errorOf([&] { addInPlace(integers, 0.5); }),
              HasSubstr("holds i32, which cannot take a result of fp32"));
  EXPECT_THAT(errorOf([&] { addInPlace(a, make({1.0F, 2.0F})); }),
              HasSubstr("[1], but the result has shape [2]"));
  EXPECT_EQ(addInPlace(a, a).toVector<float>()[0], 5);
}

TEST_P(Operators, AZeroDimensionalCpuTensorGoesWithAnyDevice) {
  const Tensor scalar = Tensor::from(Device::cpu(), std::array{2.5}, {});
  const Tensor sum = add(make({1.0F}), scalar);
  EXPECT_EQ(sum.device(), device);
  EXPECT_EQ(sum.toVector<float>()[0], 3.5F);
  EXPECT_EQ(multiply(scalar, make({2})).toVector<double>()[0], 5);
}

TEST_P(Operators, TwoNumbersGiveAZeroDimensionalTensor) {
  const Tensor sum = add(1, 2.5, 2);
  EXPECT_EQ(sum.device(), Device::cpu());
  EXPECT_EQ(sum.shape(), Dims{});
  EXPECT_EQ(sum.toVector<float>()[0], 6);
  EXPECT_EQ(add(1, 2, 1, {Tensor::empty(device, DType::I64, {})}).toVector<int64_t>()[0], 3);
}

TEST_P(Operators, AlphaMustFitTheResult) {
  const Tensor bytes = make<int8_t>({1});
  EXPECT_THAT(errorOf([&] { add(bytes, 1, 0.5); }),
              HasSubstr("alpha cannot be 0.5 for a result of i8"));
  EXPECT_THAT(errorOf([&] { add(bytes, 1, 128); }), HasSubstr("alpha cannot be 128"));
  EXPECT_THAT(errorOf([&] { add(bytes, 1, true); }), HasSubstr("alpha cannot be True"));
  EXPECT_THAT(errorOf([&] { add(make({1.0}), 1, Complex(0, 1)); }),
              HasSubstr("alpha cannot be complex"));
  EXPECT_EQ(add(make<uint8_t>({1}), 1, -3).toVector<uint8_t>()[0], 254);
}

TEST_P(Operators, OutputsKeepTheMemoryOrder) {
  const Tensor channelsLast = counting(device, {2, 4, 5, 3}).permute({0, 3, 1, 2});
  EXPECT_EQ(add(counting(device, {3, 1, 1}), channelsLast).strides(), channelsLast.strides());
  EXPECT_EQ(fix(channelsLast.slice(3, 4, 2, -2)).strides(), (Dims{24, 1, 6, 3}));
}

TEST_P(Operators, RefuseWrongCallsBeforeWriting) {
  const Tensor a = counting(device, {2, 3}), out = counting(device, {2, 3});
  const Tensor elsewhere =
      counting(device == Device::cpu() ? Device::sim() : Device::cpu(), {2, 3});
  // Also after the same call has gone through with other addresses.
  add(a.slice(1, 0, 2), 1, 1, {counting(device, {2, 3}).slice(1, 1, 2)});
  EXPECT_THAT(errorOf([&] { add(out.slice(1, 0, 2), 1, 1, {out.slice(1, 1, 2)}); }),
              HasSubstr("partly overlaps an input with shape [2, 2]"));
  EXPECT_THAT(errorOf([&] { add(a, counting(device, {2}), 1, {out}); }),
              HasSubstr("shapes [2, 3] and [2]"));
  EXPECT_THAT(errorOf([&] { add(a, a, 1, {out.permute({1, 0})}); }), HasSubstr("has shape [3, 2]"));
  EXPECT_THAT(errorOf([&] { add(a, a, 1, {out.slice(0, 0, 2, 0)}); }),
              HasSubstr("overlaps itself"));
  EXPECT_THAT(errorOf([&] { addInPlace(out, out.slice(0, 0, 1)); }), HasSubstr("partly overlaps"));
  EXPECT_THAT(errorOf([&] { add(a, elsewhere, 1, {out}); }),
              HasSubstr(device.description() + " and " + elsewhere.device().description()));
  EXPECT_THAT(errorOf([&] { add(elsewhere, 1, 1, {out}); }), HasSubstr("different devices"));
  EXPECT_THAT(errorOf([&] { multiply(as(DType::F64, a), 2, {out}); }),
              HasSubstr("must hold fp64, but holds fp32"));
  EXPECT_THAT(errorOf([&] { fix(as(DType::F16, a), {out}); }), HasSubstr("must hold fp16"));
  EXPECT_THAT(errorOf([&] { fusedAdd(a, counting(device, {3}), {out}); }), HasSubstr("one shape"));
  EXPECT_THAT(errorOf([&] { add(make<uint16_t>({1}), make({1})); }), HasSubstr("no common type"));
  EXPECT_EQ(out.toVector<float>(), a.toVector<float>());
}

TEST_P(Operators, ARepeatedCallFollowsItsNewAddresses) {
  for (int i = 0; i < 3; ++i) {
    const auto value = static_cast<float>(i);
    const Tensor a = make({value, 1.0F}), b = make({10.0F, value});
    EXPECT_EQ(fusedAdd(a, b.slice(0, 1, 2, -1)).toVector<float>(), (std::vector{2 * value, 11.0F}));
    EXPECT_EQ(fusedAdd(a, i == 1 ? a : b).toVector<float>()[0], i == 1 ? 2 : value + 10);
  }
}

TEST_P(Operators, ReachPast32Bits) {
  if (device.kind() == DeviceKind::Sim)
    GTEST_SKIP() << "too slow on the simulator";
  const Tensor column = as(
      DType::I8, add(make({0}), Tensor::from(device, std::vector<int32_t>(65537, 3), {65537, 1})));
  const Tensor sum = add(column, Tensor::from(device, std::vector<int8_t>(32771, 4), {32771}));
  ASSERT_GT(sum.size(), INT32_MAX);
  EXPECT_EQ(sum.slice(0, 0, 3, 32768).toVector<int8_t>(), std::vector<int8_t>(3 * 32771, 7));
}

TILE_ON_ALL_DEVICES(Operators);

/// Host memory that counts what is done to it.
struct MockDevice {
  explicit MockDevice(const std::string &type)
      : device(Device::add(type, {.allocate =
                                      [this](size_t bytes) {
                                        ++allocations;
                                        return std::shared_ptr<void>(std::malloc(bytes), std::free);
                                      },
                                  .upload = std::memcpy,
                                  .download = std::memcpy})) {}

  int allocations = 0;
  Device device;
};

TEST(Registry, DispatchesByTheTypeOfTheDevice) {
  static MockDevice npu("npu"), other("other");
  auto returning = [](int mark) {
    return [mark](Operands, const CallOptions &) { return std::vector{add(mark, 0)}; };
  };
  const Operator op = Operator::define(
      {.name = "which",
       .parameters = {"x"},
       .launcher = returning(1),
       .fallback = returning(2),
       .shapes = [](Operands inputs,
                    const CallOptions &) { return std::vector{*inputs[0].tensor()}; },
       .deviceTypes = {"sim", "npu"}});
  auto markOn = [](Device device) {
    return Operator::find("which")({counting(device, {2})}).front().toVector<int64_t>()[0];
  };
  EXPECT_EQ(markOn(Device::sim()), 1);
  EXPECT_EQ(markOn(Device::named("npu:0")), 1);
  EXPECT_EQ(markOn(Device::cpu()), 2);
  EXPECT_EQ(markOn(other.device), 2);
  EXPECT_TRUE(op.shapes({counting(npu.device, {2})}).front().isFake());

  EXPECT_THAT(errorOf([&] { Operator::define(op.definition()); }),
              HasSubstr("already an operator named 'which'"));
  Operator::Definition unknown = op.definition();
  unknown.deviceTypes = {"tpu"};
  EXPECT_THAT(errorOf([&] { Operator::define(unknown); }), HasSubstr("'tpu'"));
  EXPECT_THAT(errorOf([&] { op({1, 2}); }), HasSubstr("takes 1 input(s), but gets 2"));
  EXPECT_THAT(errorOf([] { Operator::find("nothing"); }), HasSubstr("there are add, add_"));
}

TEST(Registry, BuiltInOperatorsFallBackOnOtherDevices) {
  static MockDevice mock("mock");
  const Tensor a = counting(mock.device, {2, 3}), row = counting(mock.device, {3});
  const Tensor result = fix(a * 1.5 + row);
  EXPECT_EQ(result.device(), mock.device);
  EXPECT_EQ(result.toVector<float>(), (std::vector<float>{0, 2, 5, 4, 7, 9}));
  addInPlace(a.slice(1, 1, 1), 10);
  EXPECT_EQ(a.toVector<float>(), (std::vector<float>{0, 11, 2, 3, 14, 5}));
  EXPECT_THAT(errorOf([&] { addInPlace(a, a.slice(0, 0, 1)); }), HasSubstr("partly overlaps"));
  EXPECT_THAT(errorOf([&] { openKernels("copy").kernel()[1](row, row, 3, 4); }),
              HasSubstr("cannot run on mock:0"));
}

TEST(Registry, AShapeFunctionAllocatesNothing) {
  static MockDevice mock("counted");
  const Tensor huge = Tensor::fake(mock.device, DType::F16, {1 << 20, 1 << 20}, {1, 1 << 20});
  const Tensor result =
      Operator::find("add").shapes({huge, Tensor::fake(mock.device, DType::BF16, {1})}).front();
  EXPECT_EQ(result.dtype(), DType::F32);
  EXPECT_EQ(result.strides(), huge.strides());
  EXPECT_EQ(mock.allocations, 0);
  EXPECT_THAT(errorOf([] { add(Tensor::fake(Device::cpu(), DType::F32, {2}), 1); }),
              HasSubstr("is fake"));
}

} // namespace
} // namespace tile::test
