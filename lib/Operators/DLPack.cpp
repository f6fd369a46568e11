// DLPack 1.x and its unversioned forerunner. The structures mirror dlpack.h, whose copy in Debian
// is too old to have the versioned one.
#include "Support.h"

namespace tile {
namespace {

constexpr int32_t deviceCpu = 1, deviceCuda = 2, deviceCudaHost = 3, deviceCudaManaged = 13;
constexpr uint64_t flagReadOnly = 1;

struct Described {
  void *data;
  int32_t deviceType, deviceId, rank;
  uint8_t code, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byteOffset;
};

struct Managed {
  using Public = DLManagedTensor;
  Described tensor;
  void *context;
  void (*deleter)(Public *);
};

struct Versioned {
  using Public = DLManagedTensorVersioned;
  uint32_t major, minor;
  void *context;
  void (*deleter)(Public *);
  uint64_t flags;
  Described tensor;
};

constexpr uint8_t codeOf(ElementType type) {
  switch (type.part) {
  case DType::Bool:
    return 6;
  case DType::BF16:
    return 4;
  case DType::F8E4M3:
    return 10;
  case DType::F8E5M2:
    return 12;
  default:
    return type.isComplex ? 5 : isFloat(type.part) ? 2 : isSigned(type.part) ? 0 : 1;
  }
}

ElementType findType(const Described &tensor) {
  // By code and by bytes.
  static constexpr auto table = [] {
    std::array<std::array<std::optional<ElementType>, 17>, 13> types;
    for (const DTypeInfo &info : allDTypes)
      types[codeOf(info.dtype)][sizeOf(info.dtype)] = std::optional<ElementType>(info.dtype);
    for (ElementType type : {complex32, complex64, complex128})
      types[codeOf(type)][type.bytes()] = std::optional(type);
    return types;
  }();
  if (tensor.code < table.size() && tensor.bits % 8 == 0 && tensor.bits <= 128 && tensor.lanes == 1)
    if (const std::optional<ElementType> type = table[tensor.code][tensor.bits / 8])
      return *type;
  throw Error("the DLPack type with code " + std::to_string(tensor.code) + ", " +
              std::to_string(tensor.bits) + " bits and " + std::to_string(tensor.lanes) +
              " lanes is not supported");
}

Device findDevice(const Described &tensor) {
  if (tensor.deviceType == deviceCpu || tensor.deviceType == deviceCudaHost)
    return Device::cpu();
  if (tensor.deviceType == deviceCuda || tensor.deviceType == deviceCudaManaged)
    return Device::cuda(tensor.deviceId);
  throw Error("the DLPack device type " + std::to_string(tensor.deviceType) + " is not supported");
}

template <typename T> T &require(const void *pointer) {
  if (!pointer)
    throw Error("the DLPack tensor is null");
  return *static_cast<T *>(const_cast<void *>(pointer));
}

Tensor view(const Described &tensor, const std::shared_ptr<void> &owner) {
  if (static_cast<size_t>(tensor.rank) > maxRank || (tensor.rank > 0 && !tensor.shape))
    throw Error("a DLPack tensor needs a shape of 0 to " + std::to_string(maxRank) + " dimensions");
  return Tensor::borrow(findDevice(tensor), findType(tensor),
                        static_cast<std::byte *>(tensor.data) + tensor.byteOffset,
                        Dims(tensor.shape, tensor.shape + tensor.rank),
                        Dims(tensor.strides, tensor.strides + (tensor.strides ? tensor.rank : 0)),
                        owner);
}

template <typename Form> Tensor takeOver(Form &managed) {
  using Public = Form::Public;
  // It is ours only once nothing can fail.
  const auto owner =
      std::make_shared<std::unique_ptr<Public, void (*)(Public *)>>(nullptr, managed.deleter);
  Tensor tensor = view(managed.tensor, owner);
  if (managed.deleter)
    owner->reset(reinterpret_cast<Public *>(&managed));
  return tensor;
}

template <typename Form> Form *share(const Tensor &tensor) {
  const DeviceKind kind = tensor.device().kind();
  if (tensor.isFake() || kind == DeviceKind::Custom)
    throw Error(tensor.isFake() ? "a fake tensor has no memory to share"
                                : "DLPack has no name for " + tensor.device().description());
  struct Holder {
    Tensor tensor;
    Form form;
  };
  auto *holder = new Holder{tensor, {}};
  holder->form.context = holder;
  holder->form.deleter = [](Form::Public *form) {
    delete static_cast<Holder *>(require<Form>(form).context);
  };
  holder->form.tensor = {tensor.data(),
                         kind == DeviceKind::Cuda ? deviceCuda : deviceCpu,
                         tensor.device().ordinal(),
                         static_cast<int32_t>(tensor.rank()),
                         codeOf(tensor.dtype()),
                         static_cast<uint8_t>(8 * tensor.dtype().bytes()),
                         1,
                         tensor.shape().data(),
                         tensor.strides().data(),
                         0};
  return &holder->form;
}

} // namespace

Argument argumentOfDLPack(const void *tensor) {
  const auto &described = require<Described>(tensor);
  // The elements from the first to the last. What is unusual goes the long way, with its checks.
  constexpr uint64_t usual = uint64_t{1} << 40;
  __uint128_t reach = 1;
  bool isUsual = described.rank >= 0 && described.shape;
  for (int32_t axis = 0; axis < described.rank && isUsual; ++axis) {
    const uint64_t last = described.shape[axis] - 1, stride = described.strides
                                                                  ? described.strides[axis]
                                                                  : static_cast<uint64_t>(reach);
    reach += __uint128_t{last} * stride;
    isUsual = (last | stride) < usual && reach < usual;
  }
  if (!isUsual || !described.data)
    return Tensor::borrowDLPack(tensor);
  const ElementType type = findType(described);
  Argument argument = Pointer{findDevice(described), type.part,
                              static_cast<std::byte *>(described.data) + described.byteOffset};
  argument.kind = Argument::Kind::Buffer;
  argument.bytes = static_cast<size_t>(reach) * type.bytes();
  return argument;
}

Tensor Tensor::borrowDLPack(const void *tensor) {
  return tile::view(require<Described>(tensor), nullptr);
}

Tensor Tensor::fromDLPack(DLManagedTensor *tensor) { return takeOver(require<Managed>(tensor)); }

Tensor Tensor::fromDLPack(DLManagedTensorVersioned *tensor) {
  auto &versioned = require<Versioned>(tensor);
  if (versioned.major != 1)
    throw Error("DLPack " + std::to_string(versioned.major) + " is not supported; version 1 is");
  State state = *takeOver(versioned).state;
  state.isReadOnly = (versioned.flags & flagReadOnly) != 0;
  return Tensor(std::move(state));
}

DLManagedTensor *Tensor::toDLPack() const {
  if (isReadOnly())
    throw Error("only versioned DLPack can say that a tensor is read-only");
  return reinterpret_cast<DLManagedTensor *>(share<Managed>(*this));
}

DLManagedTensorVersioned *Tensor::toDLPackVersioned() const {
  auto *versioned = share<Versioned>(*this);
  versioned->major = versioned->minor = 1;
  versioned->flags = isReadOnly() ? flagReadOnly : 0;
  return reinterpret_cast<DLManagedTensorVersioned *>(versioned);
}

} // namespace tile
