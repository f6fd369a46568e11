// The library in a host that has threads, forks, and runs for long. `./dev tsan` runs these too.
#include "Files.h"

#include <thread>

#include <malloc.h>
#include <sys/wait.h>

namespace tile::test {
namespace {

std::string sourceFor(int variant) {
  return imports +
         "@triton.autotune([triton.Config({'BLOCK': 16}), triton.Config({'BLOCK': 32})], "
         "key=['C'])\n@triton.jit\n"
         "def k(out, C: tl.constexpr, BLOCK: tl.constexpr):\n    tl.store(out + tl.arange(0, "
         "BLOCK), C + " +
         std::to_string(variant) + ")\n";
}

int32_t run(const Kernel &kernel, Device device, int constant) {
  const Buffer out = Buffer::zeros(device, DType::I32, 32);
  kernel[1](out, constant);
  return out.toVector<int32_t>()[0];
}

class Guest : public OnDevice {};

TEST_P(Guest, SixteenThreadsCompileAndLaunchAtOnce) {
  const Scratch scratch;
  recordManifest(scratch.path / "manifest");
  const Module module = Module::fromSource(sourceFor(0));
  const Kernel shared = module.kernel();
  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (int id = 0; id < 16; ++id)
    threads.emplace_back([&, id] {
      for (int round = 0; round < 4; ++round) {
        EXPECT_EQ(run(shared, device, (id + round) % 5), (id + round) % 5);
        EXPECT_EQ(run(module.kernel(), device, id), id);
        EXPECT_EQ(run(Module::fromSource(sourceFor(id % 8)).kernel(), device, 1), id % 8 + 1);
        EXPECT_EQ(fix(counting(device, {2, id + 1}) * 1.5 + counting(device, {id + 1}))
                      .toVector<float>()[0],
                  0);
        EXPECT_THAT(
            errorOf([&] {
              kernelOf("def k():\n    tl.arange(0, " + std::to_string(2 * id + 3) + ")\n")[1].on(
                  device)();
            }),
            testing::HasSubstr("but is " + std::to_string(2 * id + 3)));
      }
    });
}

TEST_P(Guest, ASmallStackIsEnough) {
  const std::string deep = "def k(out, C: tl.constexpr):\n    tl.store(out, " +
                           std::string(90, '(') + "tl.sum(tl.exp(tl.zeros([4], tl.float32)))" +
                           std::string(90, ')') + ")\n";
  std::function<void()> work = [&] {
    EXPECT_EQ(run(kernelOf(deep), device, 0), 4);
    EXPECT_EQ(add(counting(device, {2}), 1).toVector<float>()[1], 2);
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_t thread;
  ASSERT_EQ(
      pthread_create(
          &thread, &attributes,
          [](void *given) -> void * { return (*static_cast<decltype(work) *>(given))(), nullptr; },
          &work),
      0);
  pthread_join(thread, nullptr);
}

size_t countHeapBytes() {
  const struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

size_t countMappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

TEST_P(Guest, MemoryStaysFlat) {
  if (device.kind() == DeviceKind::Sim)
    GTEST_SKIP() << "too slow on the simulator";
  const Buffer out = Buffer::zeros(device, DType::I32, 32);
  const Kernel kernel = Module::fromSource(sourceFor(0)).kernel();
  const Tensor x = counting(device, {8});
  // Each module has a new name and a new constant, so nothing of it can be shared.
  auto load = [&](int first, int count) {
    for (int i = first; i < first + count; ++i)
      Module::fromSource(sourceFor(i), {}, "<" + std::to_string(i) + ">").kernel()[1](out, 0, 32);
  };
  run(kernel, device, 0);
  add(x, x);
  load(0, 130);
  const size_t bytes = countHeapBytes(), mappings = countMappings();
  load(130, 1024);
  for (int i = 0; i < 1000000; ++i)
    i % 100 ? kernel[1](out, 0) : void(add(x, x));
  device.synchronize();
  EXPECT_LT(countHeapBytes(), bytes + (256 << 10));
  EXPECT_LT(countMappings(), mappings + 16);
}

TILE_ON_ALL_DEVICES(Guest);

size_t countThreads() { return std::distance(fs::directory_iterator("/proc/self/task"), {}); }

TEST(Forking, CompilingLeavesNoThreadAndAChildCanGoOn) {
  const size_t before = countThreads();
  const Kernel kernel = Module::fromSource(sourceFor(0)).kernel();
  EXPECT_EQ(run(kernel, Device::cpu(), 1), 1);
  EXPECT_TRUE(Module::fromSource(sourceFor(0))
                  .compile("k",
                           {{{"out", {ParameterType{DType::I32, true}}},
                             {"C", {Constant(1)}},
                             {"BLOCK", {Constant(4)}}}},
                           Stage::Ptx)
                  .starts_with("//"));
  // A thread that has been joined may still be listed for a moment.
  for (int i = 0; i < 1000 && countThreads() > before; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_LE(countThreads(), before);

  // This one is large enough to start OpenMP's threads.
  const Tensor large = counting(Device::cpu(), {1 << 20});
  add(large, 1);
  const pid_t child = fork();
  if (child == 0)
    _exit(run(kernel, Device::cpu(), 2) == 2 && multiply(large, 2).toVector<float>()[7] == 14 ? 0
                                                                                              : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

} // namespace
} // namespace tile::test
