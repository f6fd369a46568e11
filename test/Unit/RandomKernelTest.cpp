// Every target must agree with the scalar evaluation of random kernels. The kernels are the same in
// each run; `--gtest_random_seed=N --gtest_shuffle --gtest_repeat=N` explores others.
#include "RandomKernel.h"
#include "Devices.h"

#include <cstring>

namespace tile::test {
namespace {

/// A view of `values` in this type that starts `skipped` elements into its memory.
Buffer upload(Device device, DType dtype, const std::vector<int32_t> &values, size_t skipped) {
  std::vector<std::byte> bytes(values.size() * sizeOf(dtype));
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t wide = values[i];
    std::memcpy(&bytes[i * sizeOf(dtype)], &wide, sizeOf(dtype));
  }
  Buffer buffer =
      Buffer::allocate(device, dtype, values.size() + skipped).slice(skipped, values.size());
  buffer.write(bytes);
  return buffer;
}

void checkKernel(Device device, uint32_t seed, unsigned maxBits, bool isChecked) {
  RandomKernel random(seed, maxBits);
  const DType inputType = random.pick({DType::I8, DType::I16, DType::I32, DType::I64}),
              outputType = random.pick({DType::I8, DType::I16, DType::I32, DType::I64});
  random.addStatements(random.pick(0, 4), bitsOf(outputType));
  const int32_t programs = random.pick(1, random.size() > 1024 ? 2 : 9),
                warps = random.pick({0, 0, 0, 1, 2, 4, 8, 16, 32});
  const int32_t a = random.pick({-32, -5, 0, 1, 3, 16, 40}), b = random.pick(-70, 70),
                n = random.pick(0, random.size() + 3);
  SCOPED_TRACE(testing::Message() << "kernel " << seed << ", a=" << a << " b=" << b << " n=" << n
                                  << ", " << nameOf(inputType) << " to " << nameOf(outputType)
                                  << ", " << warps << " warps\n"
                                  << random.source());

  State state;
  for (int32_t i = 0; i < RandomKernel::inputSize; ++i)
    state.input.push_back(random.pick(-100, 100));
  state.output.assign(size_t{RandomKernel::outputSlots} * random.size() * programs, 5);
  const size_t skipped = random.pick({0, 0, 0, 1, 2, 4, 8});
  const Buffer output =
      upload(device, outputType, state.output, random.pick({0, 0, 0, 1, 2, 4, 8}));
  for (state.program = 0; state.program < programs; ++state.program) {
    state.variables = {{"a", {{1, 1, 1}, {a}}}, {"b", {{1, 1, 1}, {b}}}, {"n", {{1, 1, 1}, {n}}}};
    random.evaluate(state);
  }
  // A checked launch gets an input that only just holds what it reads, or does not. Reading behind
  // it would change the result.
  const int32_t length = isChecked ? std::max(state.inputReach - random.pick({0, 0, 1, 40}), 0)
                                   : RandomKernel::inputSize;
  std::fill(state.input.begin() + length, state.input.end(), 127);
  const Buffer input = upload(device, inputType, state.input, skipped).slice(0, length);
  // Bare pointers take the variant that assumes nothing: 64-bit offsets, and buffers that may
  // overlap.
  const bool isBare = !isChecked && !state.hasWrapped && random.pick(0, 2) == 0;
  auto pass = [&](const Buffer &buffer) {
    return isBare ? Argument(Pointer{device, buffer.dtype(), buffer.data()}) : Argument(buffer);
  };
  const std::string error = errorOf([&] {
    Module::fromSource(random.source())
        .kernel("random")[programs](pass(input), pass(output), a, b, n, arg("num_warps") = warps,
                                    arg("check_accesses") = isChecked);
    device.synchronize();
  });
  // A load whose result is not used is never made.
  if (length < state.inputReach && error != "no error") {
    ASSERT_THAT(error, testing::HasSubstr("of 'input', which has " + std::to_string(length)));
    return;
  }
  ASSERT_EQ(error, "no error");

  const HostTensor got = HostTensor::download(output, {static_cast<int64_t>(output.size())});
  const HostTensor wanted =
      HostTensor::download(upload(Device::cpu(), outputType, state.output, 0), got.shape);
  const auto wrong =
      static_cast<size_t>(std::ranges::mismatch(got.data, wanted.data).in1 - got.data.begin()) /
      sizeOf(outputType);
  ASSERT_EQ(wrong, output.size()) << "the first wrong element should be " << state.output[wrong];
}

class RandomKernels : public OnDevice {
protected:
  void check(uint32_t count, unsigned maxBits, bool isChecked = false) {
    const uint32_t first =
        1000 * (GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0) +
        30 * maxBits;
    for (uint32_t seed = first; seed < first + count && !HasFailure(); ++seed)
      checkKernel(device, seed, maxBits, isChecked);
  }
};

TEST_P(RandomKernels, SmallTiles) { check(100, 8); }
TEST_P(RandomKernels, TilesOfSeveralWarps) { check(40, 12); }
TEST_P(RandomKernels, TilesThatAreChunked) { check(20, 17); }
TEST_P(RandomKernels, CheckedSmallTiles) { check(50, 7, true); }
TEST_P(RandomKernels, CheckedLargeTiles) { check(12, 15, true); }

TILE_ON_ALL_DEVICES(RandomKernels);

} // namespace
} // namespace tile::test
