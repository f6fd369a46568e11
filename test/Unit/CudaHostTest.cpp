// A host that has its own CUDA contexts, streams, memory and graphs.
#include "Files.h"

#include <thread>

#include <dlfcn.h>

namespace tile::test {
namespace {

template <typename... Arguments> int call(const char *name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(
      arguments...);
}
#define CUDA(...) ASSERT_EQ(call(__VA_ARGS__), 0)

const std::string increment = imports + R"(
@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=[])
@triton.jit
def increment(data, n, STEP: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(data + i, i < n)
    tl.device_assert(x >= 0)
    tl.store(data + i, x + STEP, i < n)
)";

class CudaHost : public OnDevice {
protected:
  static void launch(const Kernel &kernel, const Buffer &data, int step, void *stream = nullptr) {
    kernel[([&](const Meta &meta) { return cdiv(data.size(), meta["BLOCK"]); })].on(Stream{stream})(
        data, data.size(), step);
  }

  Scratch scratch;
};

TEST_P(CudaHost, ItsOwnContextStreamAndMemoryWork) {
  const Kernel kernel = Module::fromSource(increment).kernel();
  void *context = nullptr, *stream = nullptr, *memory = nullptr, *current = nullptr;
  CUDA("cuCtxCreate_v2", &context, 0U, 0);
  CUDA("cuStreamCreate", &stream, 1U);
  CUDA("cuMemAlloc_v2", &memory, size_t{4000});
  CUDA("cuMemsetD8_v2", memory, uint8_t{0}, size_t{4000});
  CUDA("cuCtxSynchronize");
  ASSERT_EQ(Device::of(memory), device);
  EXPECT_EQ(Device::of(static_cast<const void *>(&memory)), Device::cpu());

  const Buffer data = Buffer::borrow(device, DType::I32, memory, 1000);
  launch(kernel, data, 1);
  CUDA("cuCtxSynchronize");
  launch(kernel, data, 1, stream);
  // A new thread has no context.
  std::thread([&] { launch(kernel, data, 10, stream); }).join();
  EXPECT_EQ(data.toVector<int32_t>(), std::vector(1000, 12));
  CUDA("cuCtxGetCurrent", &current);
  EXPECT_EQ(current, context);
  CUDA("cuCtxDestroy_v2", context);

  const Buffer other = Buffer::zeros(device, DType::I32, 1000);
  launch(kernel, other, 1);
  EXPECT_EQ(other.toVector<int32_t>().back(), 1);
}

TEST_P(CudaHost, AFirstLaunchCanBeCapturedAndOutlivesItsKernel) {
  const Buffer data = Buffer::zeros(device, DType::I32, 1000),
               unrelated = Buffer::zeros(device, DType::I32, 1);
  const Tensor view(data, {1000});
  std::optional<Kernel> dropped = Module::fromSource(increment).kernel();
  launch(*dropped, unrelated, 7);
  device.synchronize();

  void *stream = nullptr, *graph = nullptr, *ready = nullptr;
  CUDA("cuStreamCreate", &stream, 1U);
  CUDA("cuStreamBeginCapture_v2", stream, 0);
  {
    const Kernel kernel = Module::fromSource(increment).kernel();
    launch(kernel, data, 1, stream);
    launch(kernel, data, 1, stream);
    EXPECT_EQ(kernel.variantCount(), 1) << "it was tuned during the capture";
    EXPECT_NE(errorOf([&] { kernel[1].on(Stream{stream})(data, 1, "wrong"); }), "no error");
    // With a temporary, which becomes memory of the graph.
    addInPlace(view, fix(view, {.stream = {stream}}), 1, {stream});
    dropped.reset();
  }
  CUDA("cuStreamEndCapture", stream, &graph);
  EXPECT_EQ(data.toVector<int32_t>()[0], 0);
  CUDA("cuGraphInstantiateWithFlags", &ready, graph, uint64_t{0});
  CUDA("cuGraphLaunch", ready, stream);
  CUDA("cuGraphLaunch", ready, stream);
  EXPECT_EQ(data.toVector<int32_t>(), std::vector(1000, 12));
}

TEST_P(CudaHost, OverlappedLaunchesStayInOrder) {
  const Kernel shift =
      kernelOf("def shift(source, target, n):\n    i = tl.program_id(0) * 256 + tl.arange(0, 256)\n"
               "    tl.store(target + i, tl.load(source + (n - 1 - i), i < n) + 1, i < n)\n");
  for (int n : {100, 30000, 3000000}) {
    const std::array buffers = {Buffer::zeros(device, DType::I32, n),
                                Buffer::zeros(device, DType::I32, n)};
    for (int i = 0; i < 2000; ++i)
      shift[cdiv(n, 256)](buffers[i % 2], buffers[1 - i % 2], n);
    EXPECT_TRUE(buffers[0].toVector<int32_t>() == std::vector(n, 2000)) << n;
  }
}

INSTANTIATE_TEST_SUITE_P(All, CudaHost, testing::Values("cuda"),
                         [](const auto &info) { return info.param; });

} // namespace
} // namespace tile::test
