#include "tile/Runtime/Buffer.h"
#include "tile/Runtime/Backend.h"

namespace tile {

Buffer Buffer::allocate(Device device, DType dtype, size_t size) {
  // Far above any device's memory, and low enough that sizes in bytes cannot overflow.
  constexpr size_t maxElements = size_t{1} << 56;
  std::shared_ptr<void> memory;
  if (size < maxElements)
    memory = device.backend().allocate(std::max<size_t>(size * sizeOf(dtype), 1));
  if (!memory)
    throw Error("cannot allocate " + std::to_string(size) + " elements of " +
                std::string(nameOf(dtype)) + " on " + device.description() + ": out of memory");
  return {device, dtype, std::move(memory), size};
}

Buffer Buffer::zeros(Device device, DType dtype, size_t size) {
  Buffer buffer = allocate(device, dtype, size);
  device.backend().clear(buffer.data(), buffer.bytes());
  return buffer;
}

Buffer Buffer::borrow(Device device, DType dtype, void *data, size_t size) {
  return {device, dtype, std::shared_ptr<void>(std::shared_ptr<void>(), data), size};
}

Buffer Buffer::slice(size_t offset, size_t size) const {
  if (offset > count || size > count - offset)
    throw Error("a slice of " + std::to_string(size) + " elements from " + std::to_string(offset) +
                " does not fit in a buffer of " + std::to_string(count));
  void *start = static_cast<std::byte *>(data()) + offset * sizeOf(elementType);
  return {home, elementType, std::shared_ptr<void>(memory, start), size};
}

void Buffer::write(std::span<const std::byte> source) const {
  requireBytes(source.size());
  if (!source.empty())
    home.backend().upload(data(), source.data(), source.size());
}

void Buffer::read(std::span<std::byte> target) const {
  requireBytes(target.size());
  home.synchronize();
  if (!target.empty())
    home.backend().download(target.data(), data(), target.size());
}

void Buffer::requireDType(DType wanted) const {
  if (wanted != elementType)
    throw Error("the buffer holds " + std::string(nameOf(elementType)) + ", not " +
                std::string(nameOf(wanted)));
}

void Buffer::requireBytes(size_t hostBytes) const {
  if (hostBytes != bytes())
    throw Error("the buffer has " + std::to_string(bytes()) + " bytes, but the host memory has " +
                std::to_string(hostBytes));
}

} // namespace tile
