// A host that opens libtile at run time: `test-guest LIBRARY SCENARIO DEVICE...`. It launches one
// kernel on each device in turn, and prints the result.
#include "tile-c/tile.h"

#include <array>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <string_view>
#include <thread>
#include <vector>

#include <dlfcn.h>

namespace {

void *library = nullptr;
#define TILE(name) reinterpret_cast<decltype(&tile_##name)>(dlsym(library, "tile_" #name))

void check(tile_status status) {
  if (status != TILE_OK) {
    std::printf("%s\n", TILE(last_error)());
    std::exit(1);
  }
}

tile_kernel *makeKernel() {
  tile_module *module = nullptr;
  tile_kernel *kernel = nullptr;
  check(TILE(module_from_source)(
      "import triton\nimport triton.language as tl\n@triton.jit\ndef k(out, C: tl.constexpr):\n"
      "    tl.store(out, tl.log(tl.load(out) + 1) + 1.5 + float('0.25') + C)\n",
      nullptr, &module));
  check(TILE(module_kernel)(module, nullptr, &kernel));
  TILE(module_release)(module);
  return kernel;
}

void launch(const tile_kernel *kernel, const char *name) {
  tile_device *device = nullptr;
  check(TILE(device_named)(name, &device));
  alignas(16) float result = 0;
  const std::array arguments = {tile_buffer(device, TILE_F32, &result, 1), tile_float(0.25)};
  const tile_grid grid = {{1, 1, 1}};
  check(TILE(launch)(kernel, &grid, arguments.data(), arguments.size(), nullptr));
  std::printf("result %d\n", static_cast<int>(result * 100));
}

/// It is destroyed after everything of the library's.
struct Late {
  ~Late() {
    if (!kernel)
      return;
    launch(kernel, "cpu");
    TILE(kernel_release)(kernel);
    launch(kernel = makeKernel(), "cpu");
    TILE(kernel_release)(kernel);
  }
  tile_kernel *kernel = nullptr;
} late;

} // namespace

int main(int argc, char **argv) try {
  const std::string_view scenario = argv[2];
  if (scenario == "locale") {
    std::locale::global(std::locale(""));
    std::printf("a half is %.1f\n", 0.5);
  }
  // Its symbols come first for any library that is opened later.
  if (scenario == "other-llvm" && !dlopen("libLLVM.so.22.1", RTLD_NOW | RTLD_GLOBAL))
    return 2;

  for (int round = 0; round < (scenario == "dlclose" ? 2 : 1); ++round) {
    library = dlopen(argv[1], RTLD_NOW);
    tile_kernel *kernel = makeKernel();
    for (int i = 3; i < argc; ++i)
      launch(kernel, argv[i]);
    std::thread(launch, kernel, argv[3]).join();
    if (scenario == "exit")
      late.kernel = kernel;
    else
      TILE(kernel_release)(kernel);
    if (scenario == "dlclose")
      dlclose(library);
  }
} catch (const std::exception &error) {
  std::puts(error.what());
  return 2;
}
