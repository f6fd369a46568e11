// Device memory with an element type and an extent.
#pragma once

#include "tile/Runtime/DType.h"
#include "tile/Runtime/Device.h"

#include <memory>
#include <ranges>
#include <span>
#include <vector>

namespace tile {

/// A run of elements on one device. Copies and slices share the memory, which is freed with the
/// last of them.
class TILE_API Buffer {
public:
  /// New memory, set to zero.
  static Buffer zeros(Device device, DType dtype, size_t size);
  /// New memory with unspecified contents.
  static Buffer allocate(Device device, DType dtype, size_t size);
  /// A view of memory that the caller owns and keeps alive.
  static Buffer borrow(Device device, DType dtype, void *data, size_t size);

  /// New memory holding a copy of a host range, such as a `std::vector<float>`.
  template <std::ranges::contiguous_range Range>
  static Buffer from(Device device, const Range &values) {
    Buffer buffer =
        allocate(device, dtypeOf<std::ranges::range_value_t<Range>>(), std::size(values));
    buffer.write(std::as_bytes(std::span(values)));
    return buffer;
  }

  /// `size` elements from element `offset` on.
  Buffer slice(size_t offset, size_t size) const;

  /// Copies exactly `bytes()` bytes from the host.
  void write(std::span<const std::byte> source) const;
  /// Waits for the device, then copies exactly `bytes()` bytes to the host.
  void read(std::span<std::byte> target) const;

  template <typename T> std::vector<T> toVector() const {
    requireDType(dtypeOf<T>());
    std::vector<T> values(count);
    read(std::as_writable_bytes(std::span(values)));
    return values;
  }

  Device device() const { return home; }
  DType dtype() const { return elementType; }
  /// The address on the device.
  void *data() const { return memory.get(); }
  size_t size() const { return count; }
  size_t bytes() const { return count * sizeOf(elementType); }

private:
  Buffer(Device device, DType dtype, std::shared_ptr<void> memory, size_t size)
      : home(device), elementType(dtype), memory(std::move(memory)), count(size) {}

  void requireDType(DType wanted) const;
  void requireBytes(size_t hostBytes) const;

  Device home;
  DType elementType;
  std::shared_ptr<void> memory;
  size_t count;
};

/// An address with no known extent. It may overlap anything, is addressed in 64 bits and cannot be
/// bounds-checked, so prefer `Buffer::borrow`.
struct Pointer {
  Device device;
  DType dtype;
  const void *address;
};

} // namespace tile
