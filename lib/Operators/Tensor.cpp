#include "Support.h"
#include "tile/Runtime/Backend.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace tile {
namespace {

/// Far above any device's memory, and low enough that sums of sizes in bytes cannot overflow.
constexpr int64_t maxElements = int64_t{1} << 52;

int64_t multiplyWithinLimit(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > maxElements || product < -maxElements)
    throw Error("a tensor cannot span more than 2^52 elements");
  return product;
}

/// Calls `visit` with the offset and the length of each run of consecutive elements, in row-major
/// order.
template <typename Visit> void forEachRun(const Tensor &tensor, Visit visit) {
  const Dims &shape = tensor.shape(), &strides = tensor.strides();
  size_t outer = shape.size();
  int64_t length = 1;
  while (outer > 0 && (shape[outer - 1] == 1 || strides[outer - 1] == length))
    length *= shape[--outer];
  Dims index(outer);
  for (int64_t done = 0, offset = 0; done < tensor.size(); done += length) {
    visit(offset, length);
    for (size_t axis = outer; axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis])
        break;
      offset -= std::exchange(index[axis], 0) * strides[axis];
    }
  }
}

/// Moves the elements between the device and dense host memory, which is only read if `isWrite`.
void transfer(const Tensor &tensor, std::span<std::byte> host, bool isWrite) {
  const auto bytes = static_cast<int64_t>(tensor.dtype().bytes());
  if (tensor.isFake() || (isWrite && tensor.isReadOnly()))
    throw Error(tensor.isFake() ? "a fake tensor has no elements" : "the tensor is read-only");
  if (std::ssize(host) != tensor.size() * bytes)
    throw Error("the tensor has " + std::to_string(tensor.size() * bytes) +
                " bytes, but the host memory has " + std::to_string(host.size()));
  Backend &device = tensor.device().backend();
  device.synchronize();

  // Short runs are read from one copy of all that they span. They are not written that way, since
  // what lies between them may be another's.
  const auto [low, high] = tensor.reach();
  std::vector<std::byte> copy;
  std::byte *next = host.data();
  forEachRun(tensor, [&, low = low, high = high](int64_t offset, int64_t length) {
    if (isWrite) {
      device.upload(tensor.data() + offset * bytes, next, length * bytes);
    } else if (length == tensor.size() || (high - low) / 1024 > tensor.size() / length) {
      device.download(next, tensor.data() + offset * bytes, length * bytes);
    } else {
      if (copy.empty()) {
        copy.resize((high - low) * bytes);
        device.download(copy.data(), tensor.data() + low * bytes, copy.size());
      }
      std::memcpy(next, &copy[(offset - low) * bytes], length * bytes);
    }
    next += length * bytes;
  });
}

} // namespace

std::string formatDims(std::span<const int64_t> dims) {
  std::string text = "[";
  for (int64_t size : dims)
    text += (text.size() > 1 ? ", " : "") + std::to_string(size);
  return text + "]";
}

std::string toString(ElementType type) {
  return type.isComplex ? "complex" + std::to_string(8 * type.bytes())
                        : std::string(nameOf(type.part));
}

std::optional<ElementType> parseElementType(std::string_view text) {
  for (ElementType type : {complex32, complex64, complex128})
    if (text == toString(type) || text == "c" + std::to_string(8 * type.bytes()))
      return type;
  return parseDType(text);
}

Tensor::State Tensor::measure(State state) {
  const size_t rank = state.shape.size();
  if (rank > maxRank)
    throw Error("a tensor has at most " + std::to_string(maxRank) + " dimensions");
  if (state.dtype.isComplex && state.dtype != complex32 && state.dtype != complex64 &&
      state.dtype != complex128)
    throw Error("there is no complex type with parts of " + std::string(nameOf(state.dtype.part)));
  if (std::ranges::any_of(state.shape, [](int64_t size) { return size < 0; }))
    throw Error("the shape " + formatDims(state.shape) + " has a negative size");
  const bool isRowMajor = state.strides.empty();
  if (!isRowMajor && state.strides.size() != rank)
    throw Error("the strides " + formatDims(state.strides) + " do not fit the shape " +
                formatDims(state.shape));

  state.strides.resize(rank);
  state.size = state.high = 1;
  state.low = 0;
  for (size_t axis = rank; axis-- > 0;) {
    const int64_t size = std::max<int64_t>(state.shape[axis], 1);
    if (isRowMajor)
      state.strides[axis] = state.size;
    state.size = multiplyWithinLimit(state.size, size);
    const int64_t last = multiplyWithinLimit(state.strides[axis], size - 1);
    (last < 0 ? state.low : state.high) += last;
  }
  multiplyWithinLimit(state.high - state.low, 1);
  if (std::ranges::count(state.shape, 0))
    state.size = state.low = state.high = 0;
  return state;
}

Tensor::Tensor(State measured) {
  if (measured.size == 0)
    measured.offset = 0;
  if (!measured.isFake &&
      (measured.offset < -measured.low || measured.offset > measured.capacity - measured.high))
    throw Error("a view with shape " + formatDims(measured.shape) + ", strides " +
                formatDims(measured.strides) + " and offset " + std::to_string(measured.offset) +
                " does not fit in " + std::to_string(measured.capacity) + " elements");
  state = std::make_shared<const State>(std::move(measured));
}

Tensor::Tensor(const Buffer &storage, Dims shape, Dims strides, int64_t offset)
    : Tensor(
          measure({storage.device(), storage.dtype(), std::move(shape), std::move(strides), offset,
                   std::shared_ptr<void>(std::make_shared<Buffer>(storage), storage.data()),
                   static_cast<int64_t>(storage.size())})) {}

Tensor Tensor::empty(Device device, ElementType dtype, Dims shape, Dims strides, Stream stream) {
  State state = measure({device, dtype, std::move(shape), std::move(strides)});
  state.offset = -state.low;
  state.capacity = state.high - state.low;
  if (state.capacity > 0)
    state.storage = device.backend().allocateOn(stream, state.capacity * dtype.bytes());
  if (state.capacity > 0 && !state.storage)
    throw Error("cannot allocate a tensor of " + toString(dtype) + " with shape " +
                formatDims(state.shape) + " on " + device.description() + ": out of memory");
  return Tensor(std::move(state));
}

Tensor Tensor::fake(Device device, ElementType dtype, Dims shape, Dims strides) {
  State state = measure({device, dtype, std::move(shape), std::move(strides)});
  state.isFake = true;
  return Tensor(std::move(state));
}

Tensor Tensor::borrow(Device device, ElementType dtype, void *data, Dims shape, Dims strides,
                      const std::shared_ptr<void> &owner) {
  State state = measure({device, dtype, std::move(shape), std::move(strides)});
  const size_t alignment = std::min(dtype.bytes(), sizeof(uint64_t));
  if (state.size > 0 && (!data || std::bit_cast<uintptr_t>(data) % alignment != 0))
    throw Error("a tensor of " + toString(dtype) + " needs an address that is a multiple of " +
                std::to_string(alignment) + " and not null");
  state.offset = -state.low;
  state.capacity = state.high - state.low;
  state.storage = {owner, static_cast<std::byte *>(data) - state.offset * dtype.bytes()};
  return Tensor(std::move(state));
}

Tensor Tensor::view(Dims shape, Dims strides, int64_t offset) const {
  State changed = *state;
  changed.shape = std::move(shape);
  changed.strides = std::move(strides);
  changed.offset = isFake() ? 0 : offset;
  return Tensor(measure(std::move(changed)));
}

Tensor Tensor::permute(const Dims &order) const {
  Dims axes(rank()), newShape, newStrides;
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order, axes))
    throw Error(formatDims(order) + " is no order of the axes of shape " + formatDims(shape()));
  for (int64_t axis : order) {
    newShape.push_back(shape()[axis]);
    newStrides.push_back(strides()[axis]);
  }
  return view(std::move(newShape), std::move(newStrides), offset());
}

Tensor Tensor::slice(size_t axis, int64_t start, int64_t count, int64_t step) const {
  auto isInside = [&](int64_t index) { return index >= 0 && index < shape()[axis]; };
  if (axis >= rank() || count < 0 ||
      (count > 0 && (!isInside(start) || !isInside(start + multiplyWithinLimit(step, count - 1)))))
    throw Error(std::to_string(count) + " indices from " + std::to_string(start) + " in steps of " +
                std::to_string(step) + " do not fit axis " + std::to_string(axis) + " of shape " +
                formatDims(shape()));
  Dims newShape = shape(), newStrides = strides();
  newShape[axis] = count;
  newStrides[axis] *= count > 1 ? step : 1;
  return view(std::move(newShape), std::move(newStrides),
              offset() + (count > 0 ? start * strides()[axis] : 0));
}

void Tensor::read(std::span<std::byte> target) const { transfer(*this, target, false); }
void Tensor::write(std::span<const std::byte> source) const {
  transfer(*this, {const_cast<std::byte *>(source.data()), source.size()}, true);
}

Tensor::operator Argument() const {
  if (!state || isFake())
    throw Error("a tensor with no memory cannot be passed to a kernel");
  // The extent of a buffer lies behind its address.
  if (state->low < 0)
    return Pointer{device(), dtype().part, data()};
  return Buffer::borrow(device(), dtype().part, data(), state->high * (dtype().isComplex ? 2 : 1));
}

void Tensor::requireDType(ElementType wanted) const {
  if (wanted != dtype())
    throw Error("the tensor holds " + toString(dtype()) + ", not " + toString(wanted));
}

} // namespace tile
