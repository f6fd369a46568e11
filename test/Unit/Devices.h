// A fixture that runs a test once on each kind of device.
#pragma once

#include "tile/Tile.h"

#include <gmock/gmock.h>

#include <numeric>

namespace tile::test {

/// No test uses the cache in the home directory.
inline const bool hasNoCache = (setCacheOptions({}), true);

/// Null, with the reason in `why`, if this machine lacks the device.
inline std::optional<Device> findDevice(const std::string &name, std::string &why) {
  try {
    return Device::named(name);
  } catch (const Error &error) {
    why = error.what();
    return std::nullopt;
  }
}

class OnDevice : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    std::string why;
    const std::optional<Device> found = findDevice(GetParam(), why);
    if (!found)
      GTEST_SKIP() << why;
    device = *found;
  }

  Device device = Device::cpu();
};

#define TILE_ON_ALL_DEVICES(Suite)                                                                 \
  INSTANTIATE_TEST_SUITE_P(All, Suite, testing::Values("cpu", "sim", "cuda"),                      \
                           [](const auto &info) { return info.param; })

/// The message of the `Error` that `action` throws, or "no error".
template <typename Action> std::string errorOf(Action action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

/// An fp32 tensor that holds 0, 1, 2 and so on.
inline Tensor counting(Device device, Dims shape) {
  std::vector<float> values(std::reduce(shape.begin(), shape.end(), 1, std::multiplies()));
  std::iota(values.begin(), values.end(), 0);
  return Tensor::from(device, values, std::move(shape));
}

/// A path in the source tree. The tests run in its root.
inline Module openKernels(const std::string &name) {
  return Module::fromFile("python-free-dsl/kernels/" + name + ".tile");
}

inline Kernel kernelOf(const std::string &definition) {
  return Module::fromSource("import triton\nimport triton.language as tl\n@triton.jit\n" +
                            definition)
      .kernel();
}

} // namespace tile::test
