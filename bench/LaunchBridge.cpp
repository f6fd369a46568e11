// The host's cost of a launch with a grid lambda, through the C++ and the C API.
#include "Bridge.h"
#include "tile-c/tile.h"
#include "tile/Tile.h"

namespace {

constexpr int size = 1000;

/// Half of its arguments are buffers. The others are their strides, the length, and `BLOCK`.
std::string makeSource(size_t count) {
  std::string parameters, sum = "0";
  for (size_t i = 0; i < count / 2; ++i)
    parameters += "x" + std::to_string(i) + ", ";
  for (size_t i = 1; i < count / 2; ++i) {
    const std::string stride = i + 1 < count / 2 ? "s" + std::to_string(i) : "";
    parameters += stride + (stride.empty() ? "" : ", ");
    sum += " + tl.load(x" + std::to_string(i) + " + i" + (stride.empty() ? "" : " * " + stride) +
           ", i < n)";
  }
  return "import triton\nimport triton.language as tl\n@triton.jit\ndef k(" + parameters +
         "n, BLOCK: tl.constexpr):\n    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n    "
         "tl.store(x0 + i, " +
         sum + ", i < n)\n";
}

template <size_t Count> struct Launches {
  explicit Launches(const char *name)
      : kernel(tile::Module::fromSource(makeSource(Count)).kernel()) {
    for (size_t i = 0; i < Count / 2; ++i)
      buffers.push_back(tile::Buffer::zeros(tile::Device::named(name), tile::DType::F32, size));
    tile_module *module = nullptr;
    check(tile_device_named(name, &device));
    check(tile_module_from_source(makeSource(Count).c_str(), nullptr, &module));
    check(tile_module_kernel(module, nullptr, &handle));
    tile_module_release(module);
  }

  static void check(tile_status status) {
    if (status != TILE_OK)
      throw std::runtime_error(tile_last_error());
  }

  template <size_t... Buffer, size_t... Stride>
  void launch(bool isC, void *stream, std::index_sequence<Buffer...>,
              std::index_sequence<Stride...>) const {
    if (!isC) {
      auto grid = [](const tile::Meta &meta) { return tile::cdiv(size, meta["BLOCK"]); };
      return kernel[grid].on(tile::Stream{stream})(buffers[Buffer]..., int{Stride * 0 + 1}..., size,
                                                   tile::arg("BLOCK") = 1024);
    }
    const tile_grid grid = {{}, [](tile_meta *meta, void *, int64_t *programs) {
                              programs[0] = tile::cdiv(size, tile_meta_get(meta, "BLOCK"));
                            }};
    const std::array arguments = {tile_buffer(device, TILE_F32, buffers[Buffer].data(), size)...,
                                  tile_int(Stride * 0 + 1)..., tile_int(size),
                                  tile_named("BLOCK", tile_int(1024))};
    check(tile_launch(handle, &grid, arguments.data(), Count, stream));
  }

  tile::Kernel kernel;
  std::vector<tile::Buffer> buffers;
  tile_device *device = nullptr;
  tile_kernel *handle = nullptr;
};

template <size_t Count> void launch(const char *device, bool isC, void *stream) {
  static const Launches<Count> launches(device);
  launches.launch(isC, stream, std::make_index_sequence<Count / 2>(),
                  std::make_index_sequence<Count / 2 - 2>());
}

} // namespace

/// With 4 arguments or with 30.
extern "C" TILE_API const char *benchApiLaunch(const char *device, int arguments, int isC,
                                               void *stream, int64_t count, double *seconds) {
  return timed(count, seconds,
               [&] { (arguments == 4 ? launch<4> : launch<30>)(device, isC, stream); });
}
