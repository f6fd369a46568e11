// Devices that users add. They hold tensors and run no kernels.
#include "tile/Runtime/Backend.h"

#include <algorithm>
#include <deque>
#include <mutex>

namespace tile {
namespace {

class CustomBackend final : public Backend {
public:
  CustomBackend(std::string type, int ordinal, CustomDevice device)
      : Backend(std::move(type), ordinal), device(std::move(device)) {}

  Target target() const override { return {DeviceKind::Custom, 0}; }
  std::string description() const override { return type + ":" + std::to_string(ordinal); }

  std::shared_ptr<void> allocate(size_t bytes) override { return device.allocate(bytes); }
  void clear(void *target, size_t bytes) override {
    upload(target, std::vector<std::byte>(bytes).data(), bytes);
  }
  void upload(void *target, const void *source, size_t bytes) override {
    device.upload(target, source, bytes);
  }
  void download(void *target, const void *source, size_t bytes) override {
    device.download(target, source, bytes);
  }

  std::unique_ptr<Executable> load(const CompiledKernel &) override {
    throw Error(description() + " cannot load kernels");
  }
  void synchronize() override {
    if (device.synchronize)
      device.synchronize();
  }

private:
  const CustomDevice device;
};

struct CustomBackends {
  static CustomBackends &get() {
    static CustomBackends backends;
    return backends;
  }

  std::mutex mutex;
  std::deque<CustomBackend> all;
};

} // namespace

Device Device::add(const std::string &type, CustomDevice device) {
  if (type.empty() || type.find(':') != std::string::npos || type == "auto" || type == "cuda" ||
      type == "cpu" || type == "sim")
    throw Error("'" + type + "' cannot be the name of a new device type");
  if (!device.allocate || !device.upload || !device.download)
    throw Error("a device of type '" + type + "' needs allocate, upload and download");
  CustomBackends &backends = CustomBackends::get();
  const std::scoped_lock lock(backends.mutex);
  const auto ordinal = static_cast<int>(std::ranges::count(backends.all, type, &Backend::type));
  return Device(backends.all.emplace_back(type, ordinal, std::move(device)));
}

Backend *findCustomBackend(std::string_view type, int ordinal) {
  CustomBackends &backends = CustomBackends::get();
  const std::scoped_lock lock(backends.mutex);
  for (Backend &backend : backends.all)
    if (backend.type == type && backend.ordinal == ordinal)
      return &backend;
  return nullptr;
}

} // namespace tile
