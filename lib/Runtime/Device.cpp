#include "tile/Runtime/Device.h"
#include "tile/Runtime/Backend.h"

#include <charconv>

namespace tile {

Device Device::cuda(int ordinal) { return Device(cudaBackend(ordinal)); }
Device Device::cpu() { return Device(cpuBackend()); }
Device Device::sim() { return Device(simBackend()); }

Device Device::automatic() {
  static const Device device = [] {
    try {
      return cuda();
    } catch (const Error &) {
      return cpu();
    }
  }();
  return device;
}

Device Device::named(std::string_view name) {
  if (name == "auto")
    return automatic();
  if (name == "cpu")
    return cpu();
  if (name == "sim")
    return sim();
  if (name == "cuda")
    return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int ordinal = 0;
    auto [end, status] = std::from_chars(name.begin() + prefix.size(), name.end(), ordinal);
    if (status == std::errc() && end == name.end())
      return cuda(ordinal);
  }
  throw Error("unknown device '" + std::string(name) + "'; use auto, cuda, cuda:N, cpu or sim");
}

DeviceKind Device::kind() const { return impl->target().kind; }
std::string Device::description() const { return impl->description(); }
void Device::synchronize() const { impl->synchronize(); }
double Device::time(const std::function<void()> &work) const { return impl->time(work); }

SourceError runtimeError(const Site &site, std::string_view what, std::array<uint32_t, 3> program) {
  return SourceError(site.position + ": error: " + std::string(what) + ", in program (" +
                     std::to_string(program[0]) + ", " + std::to_string(program[1]) + ", " +
                     std::to_string(program[2]) + ")" + site.context);
}

SourceError assertionError(const LaunchDescriptor &descriptor, const AssertionRecord &record) {
  const Site &site = descriptor.sites.at(record.site - 1);
  return runtimeError(site,
                      "device assertion failed" + (site.message.empty() ? "" : ": " + site.message),
                      record.program);
}

} // namespace tile
