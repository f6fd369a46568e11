// Lets the Python harness launch Tile's kernels on PyTorch's memory, through the public C++ API, so
// that one process and one clock time both Tile and its peers.
#include "Bridge.h"
#include "tile/Tile.h"

#include <deque>

namespace {

/// A launch with all that its arguments refer to.
struct Call {
  tile::Module module;
  tile::Kernel kernel;
  tile::Device device;
  tile::Grid grid;
  std::shared_ptr<double> secondsToCode;
  std::deque<std::string> names;
  std::deque<tile::Constant> constants;
  std::vector<tile::Argument> arguments;

  void add(const char *name, tile::Argument value) {
    arguments.push_back(tile::arg(names.emplace_back(name)) = value);
  }
};

} // namespace

extern "C" {

TILE_API const char *benchOpen(Call **call, const char *path, const char **imports,
                               const char *kernel, const char *device, const int64_t *grid) {
  return guarded([&] {
    const auto seconds = std::make_shared<double>();
    auto timer = [seconds, start = std::chrono::steady_clock::now()](std::string_view stage,
                                                                     double) {
      if (stage == "generate code")
        *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    tile::SourceOptions options{.timer = timer};
    for (; *imports; ++imports)
      options.importPaths.emplace_back(*imports);
    const auto module = tile::Module::fromFile(path, options);
    *call = new Call{module,
                     module.kernel(kernel),
                     tile::Device::named(device),
                     {grid[0], grid[1], grid[2]},
                     seconds};
  });
}

TILE_API void benchClose(Call *call) { delete call; }
TILE_API void benchAddInteger(Call *call, const char *name, int64_t value) {
  call->add(name, value);
}
TILE_API void benchAddFloat(Call *call, const char *name, double value) { call->add(name, value); }

TILE_API const char *benchAddConstant(Call *call, const char *name, const char *text) {
  return guarded([&] {
    call->add(name, tile::Argument::of(call->constants.emplace_back(call->module.evaluate(text))));
  });
}

TILE_API const char *benchAddBuffer(Call *call, const char *name, const char *dtype, void *data,
                                    size_t size) {
  return guarded([&] {
    call->add(name, tile::Buffer::borrow(call->device,
                                         std::get<tile::DType>(call->module.evaluate(dtype)), data,
                                         size));
  });
}

/// Launches `count` times, and gives the seconds that the host took.
TILE_API const char *benchLaunch(Call *call, void *stream, int64_t count, double *seconds) {
  return timed(count, seconds, [&] {
    call->kernel.launch([&](const tile::Meta &) { return call->grid; }, call->arguments,
                        {.stream = {stream}});
  });
}

TILE_API const char *benchWait(Call *call) {
  return guarded([&] { call->device.synchronize(); });
}

TILE_API double benchSecondsToCode(Call *call) { return *call->secondsToCode; }
TILE_API const char *benchSetCache(const char *directory) {
  return guarded([&] { tile::setCacheOptions({directory}); });
}
TILE_API void benchSetThreads(unsigned count) { tile::setCpuThreads(count); }
}
