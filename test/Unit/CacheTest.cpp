// The disk cache. A new module stands for a new process.
#include "Files.h"

#include <random>
#include <thread>

#include <sys/wait.h>

namespace tile::test {
namespace {

const std::string usesHelper = imports +
                               "from helper import bias\nimport host\n@triton.jit\n"
                               "def k(out, C: tl.constexpr):\n    tl.store(out, bias() + C)\n";

std::string helperOf(const std::string &value) {
  return imports + "@triton.jit\ndef bias():\n    return " + value + "\n";
}

class Cache : public OnDevice {
protected:
  float run(const Module &module, const Argument &constant = 0,
            const Argument &option = arg("num_warps") = 0) const {
    const Buffer out = Buffer::zeros(device, DType::F32, 1);
    module.kernel()[1](out, constant, option);
    return out.toVector<float>()[0];
  }
  Module open(std::map<std::string, std::string, std::less<>> defines = {}) {
    SourceOptions options = countingCompiles(compiles);
    options.importPaths = {scratch.path / "lib"};
    options.defines = std::move(defines);
    return Module::fromFile(file, options);
  }
  std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const fs::path &entry : fs::directory_iterator(scratch.cache()))
      if (entry.extension() == ".tilecache")
        found.push_back(entry);
    return found;
  }

  Scratch scratch;
  const std::string file = scratch.write("k.py", usesHelper),
                    helper = scratch.write("lib/helper.py", helperOf("1"));
  std::atomic<int> compiles = 0;
};

TEST_P(Cache, HitsUntilSomethingThatMattersChanges) {
  EXPECT_EQ(run(open()) + run(open()), 2);
  EXPECT_EQ(compiles, 1);
  EXPECT_EQ(run(open(), 2), 3);
  EXPECT_EQ(run(open(), 2.0), 3);
  EXPECT_EQ(run(open(), 0, arg("enable_fp_fusion") = false), 1);
  EXPECT_EQ(compiles, 4);

  scratch.write("lib/helper.py", helperOf("2"));
  EXPECT_EQ(run(open()), 2);
  // This one is found first.
  scratch.write("helper.py", helperOf("X"));
  EXPECT_EQ(run(open({{"X", "3"}})), 3);
  EXPECT_EQ(run(open({{"X", "4"}})), 4);
}

TEST_P(Cache, AModuleKeepsItsSources) {
  const Module module = open();
  scratch.write("lib/helper.py", helperOf("2"));
  scratch.write("helper.py", helperOf("3"));
  fs::remove(file);
  EXPECT_EQ(run(module), 1);
}

TEST_P(Cache, ADamagedEntryIsAMiss) {
  run(open());
  for (int damage = 0; damage < 3; ++damage) {
    for (const fs::path &entry : entries()) {
      if (damage == 0)
        std::fstream(entry).seekp(-20, std::ios::end).put('\x55').put('\xaa');
      else
        fs::resize_file(entry, damage == 1 ? fs::file_size(entry) / 2 : 0);
    }
    EXPECT_EQ(run(open()), 1);
    EXPECT_EQ(compiles, damage + 2);
  }
}

TEST_P(Cache, ADirectoryThatOthersCanWriteToIsNotUsed) {
  run(open());
  EXPECT_EQ(fs::status(scratch.cache()).permissions(), fs::perms::owner_all);
  fs::permissions(scratch.cache(), fs::perms::others_write, fs::perm_options::add);
  const size_t before = entries().size();
  EXPECT_EQ(run(open()) + run(open(), 5), 7);
  EXPECT_EQ(compiles, 3);
  EXPECT_EQ(entries().size(), before);
}

TEST_P(Cache, APlaceThatCannotBeWrittenIsNoError) {
  for (const std::string &directory : {file + "/below", std::string("/proc/tile"), std::string()}) {
    setCacheOptions({directory});
    EXPECT_EQ(run(open()), 1);
  }
}

TEST_P(Cache, StaysWithinItsSize) {
  constexpr uint64_t limit = 30000;
  setCacheOptions({scratch.cache(), limit});
  const std::string foreign = scratch.write("cache/notes.txt", "not ours");
  fs::permissions(scratch.cache(), fs::perms::owner_all);
  for (int i = 0; i < 40; ++i)
    run(open(), i);
  uint64_t total = 0;
  for (const fs::path &entry : entries())
    total += fs::file_size(entry);
  EXPECT_THAT(total, testing::AllOf(testing::Gt(limit / 4), testing::Le(limit)));
  run(open(), 39);
  EXPECT_EQ(compiles, 40);
  EXPECT_TRUE(fs::exists(foreign));
}

TEST_P(Cache, WhatAKernelPrintsIsPrintedEachTime) {
  int lines = 0;
  for (int i = 0; i < 2; ++i)
    run(Module::fromSource(
        imports + "@triton.jit\ndef k(out, C: tl.constexpr):\n    tl.static_print(C)\n",
        {.log = [&](const std::string &) { ++lines; }}));
  EXPECT_EQ(lines, 2);
}

TILE_ON_ALL_DEVICES(Cache);

TEST(SharedCache, ProcessesThatAreKilledNeverLeaveAWrongKernel) {
  const Scratch scratch;
  // So small that entries are evicted while others read and write them.
  setCacheOptions({scratch.cache(), 20000});
  auto isRight = [](int value) {
    const Buffer out = Buffer::zeros(Device::cpu(), DType::I32, 1);
    kernelOf("def k(out, C: tl.constexpr):\n    tl.store(out, C)\n")[1](out, value);
    return out.toVector<int32_t>()[0] == value;
  };
  ASSERT_TRUE(isRight(0));
  std::mt19937 random(1);
  auto start = [&] {
    random.discard(1000);
    const pid_t child = fork();
    while (child == 0)
      if (errorOf([&] { isRight(static_cast<int>(random() % 24)) ? void() : _exit(1); }) !=
          "no error")
        _exit(2);
    return child;
  };
  std::array<pid_t, 8> children{};
  std::ranges::generate(children, start);
  for (size_t round = 0; round < 200 + children.size(); ++round) {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 15000));
    pid_t &child = children[round % children.size()];
    int status = 0;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << status;
    child = round < 200 ? start() : 0;
  }
  for (int value = 0; value < 24; ++value)
    EXPECT_TRUE(isRight(value));
}

} // namespace
} // namespace tile::test
