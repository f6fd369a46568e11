// Runs the kernels that check themselves: those in test/Execution, and the examples in the manual.
//
// A parameter named after an element type (`f32`, `i8_b`) gets a buffer of zeros, `zero` gets 0 as
// a run-time value, and the others keep their defaults. `programs` is the grid.
#include "Devices.h"

#include <algorithm>
#include <fstream>

namespace tile::test {
namespace {

constexpr size_t bufferElements = size_t{1} << 21;

/// Bare pointers take the variant that assumes nothing.
enum class Memory : uint8_t { Buffers, BarePointers };

void runKernel(Device device, const Kernel &kernel, Memory memory = Memory::Buffers) {
  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  buffers.reserve(kernel.parameterNames().size());
  for (const std::string &name : kernel.parameterNames()) {
    if (const std::optional<DType> dtype = parseDType(name.substr(0, name.find('_')))) {
      const Buffer &buffer = buffers.emplace_back(Buffer::zeros(device, *dtype, bufferElements));
      arguments.push_back(arg(name) = memory == Memory::Buffers
                                          ? Argument(buffer)
                                          : Pointer{device, *dtype, buffer.data()});
    } else if (name == "zero") {
      arguments.push_back(arg(name) = 0);
    }
  }
  kernel.launch(
      [](const Meta &meta) {
        return std::ranges::count(meta.names(), "programs") ? meta["programs"] : 1;
      },
      arguments, {device});
  device.synchronize();
}

/// The Python blocks of a page, each on its own lines.
std::string readExamples(const std::string &path) {
  std::ifstream page(path);
  std::string source;
  bool isInside = false;
  for (std::string line; std::getline(page, line); source += '\n') {
    if (line.starts_with("```"))
      isInside = line == "```python";
    else if (isInside)
      source += line;
  }
  return source;
}

class Execution : public OnDevice {
protected:
  void runAll(const Module &module, Memory memory = Memory::Buffers) {
    const std::vector<std::string> names = module.kernelNames();
    EXPECT_FALSE(names.empty());
    for (const std::string &name : names)
      EXPECT_EQ(errorOf([&] { runKernel(device, module.kernel(name), memory); }), "no error")
          << name;
  }

  void runFile(const std::string &name, Memory memory = Memory::Buffers) {
    runAll(Module::fromFile("test/Execution/" + name + ".tile", {{"python-free-dsl/kernels"}}),
           memory);
  }
};

TEST_P(Execution, Arithmetic) { runFile("arithmetic"); }
TEST_P(Execution, Floats) { runFile("floats"); }
TEST_P(Execution, Math) { runFile("math"); }
TEST_P(Execution, ControlFlow) { runFile("control_flow"); }
TEST_P(Execution, Memory) { runFile("memory"); }
TEST_P(Execution, Shapes) { runFile("shapes"); }
TEST_P(Execution, Atomics) { runFile("atomics"); }
TEST_P(Execution, Matrices) { runFile("matrices"); }
TEST_P(Execution, WithBarePointers) {
  for (const char *name : {"control_flow", "memory", "atomics"})
    runFile(name, Memory::BarePointers);
}
TEST_P(Execution, LanguageReference) {
  runAll(Module::fromSource(readExamples("docs/language.md"), {}, "docs/language.md"));
}

TEST_P(Execution, AFailedCheckIsReportedAndTheDeviceSurvives) {
  const Kernel failing = kernelOf("def k(zero, programs=5):\n    tl.device_assert(tl.arange(0, "
                                  "256) + tl.program_id(0) < 259, 'too far')\n");
  const std::string message = errorOf([&] { runKernel(device, failing); });
  EXPECT_TRUE(message.starts_with("<source>:5:5: error:")) << message;
  EXPECT_NE(message.find("too far"), std::string::npos) << message;
  EXPECT_NE(message.find("(4, 0, 0)"), std::string::npos) << message;
  EXPECT_EQ(errorOf([&] {
              runKernel(device, kernelOf("def k(zero):\n    tl.device_assert(zero == 0)\n"));
            }),
            "no error");
}

TEST_P(Execution, InlinePtxRunsOnlyOnTheGpu) {
  const Kernel kernel = kernelOf("def k(zero):\n    x = (tl.arange(0, 512) + zero).to(tl.uint8)\n"
                                 "    y = tl.inline_asm_elementwise('not.b32 $0, $1;', '=r,r', "
                                 "[x], tl.uint8, True, 4)\n    tl.device_assert(y == ~x)\n");
  const std::string message = errorOf([&] { runKernel(device, kernel); });
  EXPECT_TRUE(
      message.starts_with(device.kind() == DeviceKind::Cuda
                              ? "no error"
                              : "<source>:6:9: error: inline PTX runs only on the cuda device"))
      << message;
}

TILE_ON_ALL_DEVICES(Execution);

} // namespace
} // namespace tile::test
