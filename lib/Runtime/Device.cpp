#include "tile/Runtime/Device.h"
#include "tile/Runtime/Backend.h"

#include <charconv>
#include <chrono>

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
  const std::string_view type = name.substr(0, name.find(':'));
  int ordinal = 0;
  if (type == name || std::from_chars(name.begin() + type.size() + 1, name.end(), ordinal) ==
                          std::from_chars_result{name.end(), std::errc()}) {
    if (type == "cuda")
      return cuda(ordinal);
    if (Backend *custom = findCustomBackend(type, ordinal))
      return Device(*custom);
  }
  throw Error("unknown device '" + std::string(name) + "'; use auto, cuda, cuda:N, cpu or sim");
}

DeviceKind Device::kind() const { return impl->target().kind; }
const std::string &Device::type() const { return impl->type; }
int Device::ordinal() const { return impl->ordinal; }
std::string Device::description() const { return impl->description(); }
void Device::synchronize() const { impl->synchronize(); }
double Device::time(const std::function<void()> &work) const { return impl->time(work, {}); }
void Device::releaseMemory() const { impl->releaseMemory(); }

double Backend::time(const std::function<void()> &work, Stream) {
  const auto start = std::chrono::steady_clock::now();
  work();
  synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::string describeProgram(std::array<uint32_t, 3> program) {
  return "program (" + std::to_string(program[0]) + ", " + std::to_string(program[1]) + ", " +
         std::to_string(program[2]) + ")";
}

SourceError runtimeError(const Site &site, std::string_view what, std::array<uint32_t, 3> program) {
  return SourceError(site.position + ": error: " + std::string(what) + ", in " +
                     describeProgram(program) + site.context);
}

std::string describePlace(const LaunchDescriptor::Slot &buffer, int64_t offset, uint64_t extent) {
  const int sizeBits = std::countr_zero(sizeOf(buffer.type.dtype));
  return "at element " + std::to_string(offset >> sizeBits) + " of '" + buffer.name +
         "', which has " + std::to_string(extent >> sizeBits);
}

SourceError faultError(const LaunchDescriptor &descriptor, const FaultRecord &record) {
  const Site &site = descriptor.sites.at(record.site - 1);
  return runtimeError(site,
                      record.parameter
                          ? "out-of-bounds " + site.message + " " +
                                describePlace(descriptor.parameters.at(record.parameter - 1),
                                              record.offset, record.extent)
                          : "device assertion failed" +
                                (site.message.empty() ? "" : ": " + site.message),
                      record.program);
}

} // namespace tile
