// Making and printing tensors.
#include "tile/Tensor/HostTensor.h"

#include "Sizes.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cstring>
#include <numeric>
#include <random>

#include <unistd.h>

namespace tile {
namespace {

using llvm::APFloat;

const llvm::fltSemantics &getSemantics(DType dtype) {
  switch (dtype) {
  case DType::F8E4M3:
    return APFloat::Float8E4M3FN();
  case DType::F8E5M2:
    return APFloat::Float8E5M2();
  case DType::F16:
    return APFloat::IEEEhalf();
  case DType::BF16:
    return APFloat::BFloat();
  case DType::F32:
    return APFloat::IEEEsingle();
  default:
    return APFloat::IEEEdouble();
  }
}

uint64_t encode(DType dtype, double number) {
  if (dtype == DType::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (!isFloat(dtype))
    return dtype == DType::Bool ? uint64_t{number != 0}
                                : static_cast<uint64_t>(std::llround(number));
  APFloat value(number);
  bool isInexact = false;
  value.convert(getSemantics(dtype), APFloat::rmNearestTiesToEven, &isInexact);
  return value.bitcastToAPInt().getZExtValue();
}

std::string format(DType dtype, const std::byte *element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, sizeOf(dtype));
  if (dtype == DType::Bool)
    return bits ? "True" : "False";
  if (!isFloat(dtype))
    return isSigned(dtype) ? std::to_string(llvm::SignExtend64(bits, bitsOf(dtype)))
                           : std::to_string(bits);
  const APFloat value(getSemantics(dtype), llvm::APInt(bitsOf(dtype), bits));
  if (value.isNaN())
    return "nan";
  std::array<char, 32> text{};
  char *end = dtype == DType::F64
                  ? std::to_chars(text.begin(), text.end(), value.convertToDouble()).ptr
                  : std::to_chars(text.begin(), text.end(), value.convertToFloat()).ptr;
  return {text.data(), end};
}

void formatAll(ElementType dtype, llvm::ArrayRef<int64_t> shape, const std::byte *&next,
               std::string &text) {
  if (shape.empty()) {
    const std::byte *element = std::exchange(next, next + dtype.bytes());
    text += format(dtype.part, element);
    if (dtype.isComplex) {
      const std::string imaginary = format(dtype.part, element + sizeOf(dtype.part));
      text += (imaginary.starts_with('-') ? "" : "+") + imaginary + "j";
    }
    return;
  }
  text += "[";
  for (int64_t i = 0; i < shape.front(); ++i) {
    text += i == 0 ? "" : shape.size() > 1 ? ",\n " : ", ";
    formatAll(dtype, shape.drop_front(), next, text);
  }
  text += "]";
}

/// The order of axes that turns column-major into row-major, and back.
Dims reverseAxes(size_t rank) {
  Dims order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

} // namespace

std::optional<size_t> countBytes(ElementType dtype, llvm::ArrayRef<int64_t> shape) {
  auto bytes = static_cast<int64_t>(dtype.bytes());
  for (int64_t size : shape)
    if (size < 0 || llvm::MulOverflow(bytes, size, bytes))
      return std::nullopt;
  return bytes;
}

bool HostTensor::namesGenerator(std::string_view text) {
  return text.find(':') != std::string_view::npos &&
         llvm::is_contained({"zeros", "ones", "arange", "randn"},
                            llvm::StringRef(text).split(':').first);
}

HostTensor HostTensor::generate(std::string_view description, uint64_t seed) {
  auto refusal = [&](const std::string &why) {
    return Error("cannot generate '" + std::string(description) + "': " + why);
  };
  llvm::SmallVector<llvm::StringRef> parts, sizes;
  llvm::StringRef(description).split(parts, ':');
  if (parts.size() != 3 || !namesGenerator(description))
    throw refusal(
        "expected zeros, ones, arange or randn, then a type and a shape, as in zeros:f32:64x128");
  const std::optional<ElementType> type = parseElementType(parts[1]);
  if (!type)
    throw refusal("'" + parts[1].str() + "' is no element type");

  const DType dtype = type->part;
  HostTensor tensor{.dtype = dtype, .isComplex = type->isComplex};
  if (!parts[2].empty())
    parts[2].split(sizes, 'x');
  for (llvm::StringRef size : sizes)
    if (size.getAsInteger(10, tensor.shape.emplace_back()) || tensor.shape.back() < 0)
      throw refusal("'" + parts[2].str() + "' is no shape");
  // The system may promise more memory than it has, and end the process when that is touched.
  const std::optional<size_t> bytes = countBytes(*type, tensor.shape);
  if (!bytes || *bytes / sysconf(_SC_PAGESIZE) > static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) / 2)
    throw refusal("the buffer is too large to allocate");
  tensor.data.resize(*bytes);

  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  const size_t size = sizeOf(dtype);
  const bool isRandom = parts[0] == "randn", counts = parts[0] == "arange";
  const uint64_t one = encode(dtype, 1);
  // Only random numbers have an imaginary part.
  const size_t step = type->isComplex && !isRandom ? 2 : 1;
  for (size_t i = 0, count = parts[0] == "zeros" ? 0 : *bytes / size / step; i < count; ++i) {
    const uint64_t bits = isRandom ? encode(dtype, normal(random))
                          : counts ? encode(dtype, static_cast<double>(i))
                                   : one;
    std::memcpy(&tensor.data[i * step * size], &bits, size);
  }
  return tensor;
}

HostTensor HostTensor::download(const Buffer &buffer, std::vector<int64_t> shape) {
  if (countBytes(buffer.dtype(), shape) != buffer.bytes())
    throw Error("the shape does not fit a buffer of " + std::to_string(buffer.size()) +
                " elements");
  HostTensor tensor{buffer.dtype(), std::move(shape), std::vector<std::byte>(buffer.bytes())};
  buffer.read(tensor.data);
  return tensor;
}

Buffer HostTensor::upload(Device device) const {
  Buffer buffer = Buffer::allocate(device, dtype, data.size() / sizeOf(dtype));
  buffer.write(data);
  return buffer;
}

HostTensor HostTensor::download(const Tensor &tensor) {
  const Tensor reversed = tensor.permute(reverseAxes(tensor.rank()));
  auto isRowMajor = [](const Tensor &one) {
    const Tensor dense = Tensor::fake(one.device(), one.dtype(), one.shape());
    return llvm::all_of(llvm::seq(one.rank()), [&](size_t axis) {
      return one.shape()[axis] <= 1 || one.strides()[axis] == dense.strides()[axis];
    });
  };
  HostTensor host{tensor.dtype().part, tensor.shape(),
                  std::vector<std::byte>(tensor.size() * tensor.dtype().bytes()),
                  tensor.dtype().isComplex, !isRowMajor(tensor) && isRowMajor(reversed)};
  (host.isColumnMajor ? reversed : tensor).read(host.data);
  return host;
}

Tensor HostTensor::toTensor(Device device) const {
  const Tensor tensor = Tensor::empty(device, elementType(),
                                      isColumnMajor ? Dims(shape.rbegin(), shape.rend()) : shape);
  tensor.write(data);
  return isColumnMajor ? tensor.permute(reverseAxes(shape.size())) : tensor;
}

HostTensor HostTensor::toRowMajor() const {
  HostTensor ordered = *this;
  if (std::exchange(ordered.isColumnMajor, false))
    toTensor(Device::cpu()).read(ordered.data);
  return ordered;
}

std::string HostTensor::toString() const {
  if (isColumnMajor)
    return toRowMajor().toString();
  // Its other dimensions may be of any length.
  if (data.empty())
    return "[]";
  std::string text;
  const std::byte *next = data.data();
  formatAll(elementType(), shape, next, text);
  return text;
}

} // namespace tile
