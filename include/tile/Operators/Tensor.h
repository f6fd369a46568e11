// A strided view of device memory: what operators take and give. It does no arithmetic itself.
#pragma once

#include "tile/Runtime/Argument.h"

#include <complex>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace tile {

/// A `DType`, or a complex number with two parts of one.
struct ElementType {
  constexpr ElementType(DType part = DType::F32, bool isComplex = false)
      : part(part), isComplex(isComplex) {}

  constexpr size_t bytes() const { return sizeOf(part) * (isComplex ? 2 : 1); }
  bool operator==(const ElementType &) const = default;

  DType part;
  bool isComplex;
};

inline constexpr ElementType complex32(DType::F16, true), complex64(DType::F32, true),
    complex128(DType::F64, true);

/// `fp16`, or `complex64`.
TILE_API std::string toString(ElementType type);
/// Accepts what `parseDType` does, `complex64` and `c64`.
TILE_API std::optional<ElementType> parseElementType(std::string_view text);

template <typename T> constexpr ElementType elementTypeOf() {
  if constexpr (std::is_arithmetic_v<T>)
    return dtypeOf<T>();
  else
    return {dtypeOf<typename T::value_type>(), true};
}

/// A shape, or strides counted in elements.
using Dims = std::vector<int64_t>;
inline constexpr size_t maxRank = 64;

/// Copies and views share the memory, which is freed with the last of them. Strides may be zero or
/// negative. Wherever they are left out, they are those of row-major order.
class TILE_API Tensor {
public:
  /// No tensor, as an output that is left to the operator. It may only be tested and assigned.
  Tensor() = default;
  /// A view of a buffer from element `offset` on. It must lie inside the buffer.
  Tensor(const Buffer &storage, Dims shape, Dims strides = {}, int64_t offset = 0);

  /// New memory with unspecified contents. On a GPU it is allocated and freed in the order of
  /// `stream`, which must outlive it.
  static Tensor empty(Device device, ElementType dtype, Dims shape, Dims strides = {},
                      Stream stream = {});
  /// A tensor with no memory, for shape functions.
  static Tensor fake(Device device, ElementType dtype, Dims shape, Dims strides = {});
  /// A view of the caller's memory, with its first element at `data`. It keeps `owner` alive.
  static Tensor borrow(Device device, ElementType dtype, void *data, Dims shape, Dims strides = {},
                       const std::shared_ptr<void> &owner = nullptr);

  /// New memory holding a copy of a host range of numbers or of `std::complex`.
  template <std::ranges::contiguous_range Range>
  static Tensor from(Device device, const Range &values, Dims shape) {
    Tensor tensor =
        empty(device, elementTypeOf<std::ranges::range_value_t<Range>>(), std::move(shape));
    tensor.write(std::as_bytes(std::span(values)));
    return tensor;
  }

  /// These take the tensor over, and call its deleter after the last view. If they throw, it stays
  /// the caller's.
  static Tensor fromDLPack(DLManagedTensor *tensor);
  static Tensor fromDLPack(DLManagedTensorVersioned *tensor);
  /// A view of a `DLTensor`, whose memory the caller keeps alive.
  static Tensor borrowDLPack(const void *tensor);
  /// Shares the memory until the consumer calls the deleter.
  DLManagedTensor *toDLPack() const;
  DLManagedTensorVersioned *toDLPackVersioned() const;

  /// All the memory that it is a view of, as one dimension.
  Tensor storage() const { return view({state->capacity}, {}, 0); }
  Tensor toFake() const { return isFake() ? *this : fake(device(), dtype(), shape(), strides()); }
  /// Another view of the storage, from its element `offset` on.
  Tensor view(Dims shape, Dims strides, int64_t offset) const;
  /// Axis `i` of the result is axis `order[i]` of this one.
  Tensor permute(const Dims &order) const;
  /// `count` indices of one axis from `start` on. A negative step reverses them.
  Tensor slice(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;

  /// These wait for the device, then copy all elements in row-major order.
  void read(std::span<std::byte> target) const;
  void write(std::span<const std::byte> source) const;
  template <typename T> std::vector<T> toVector() const {
    requireDType(elementTypeOf<T>());
    std::vector<T> values(size());
    read(std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// For a kernel, a pointer to the first element, or to its real part.
  operator Argument() const;
  explicit operator bool() const { return state != nullptr; }

  Device device() const { return state->device; }
  ElementType dtype() const { return state->dtype; }
  const Dims &shape() const { return state->shape; }
  const Dims &strides() const { return state->strides; }
  /// Of the first element in the storage.
  int64_t offset() const { return state->offset; }
  size_t rank() const { return shape().size(); }
  /// The number of elements.
  int64_t size() const { return state->size; }
  /// The address of the first element on the device.
  std::byte *data() const {
    return static_cast<std::byte *>(state->storage.get()) + offset() * dtype().bytes();
  }
  /// The offsets from `data()` of the lowest element, and of the one past the highest.
  std::pair<int64_t, int64_t> reach() const { return {state->low, state->high}; }
  bool isFake() const { return state->isFake; }
  bool isReadOnly() const { return state->isReadOnly; }

private:
  struct State {
    Device device;
    ElementType dtype;
    Dims shape, strides;
    int64_t offset = 0;
    std::shared_ptr<void> storage;
    /// In elements.
    int64_t capacity = 0, size = 0, low = 0, high = 0;
    bool isFake = false, isReadOnly = false;
  };

  /// Checks the shape and the strides, and fills in what follows from them.
  static State measure(State state);
  /// Refuses a view that leaves its storage.
  explicit Tensor(State measured);
  void requireDType(ElementType wanted) const;

  std::shared_ptr<const State> state;
};

} // namespace tile
