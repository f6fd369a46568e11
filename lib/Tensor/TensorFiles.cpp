// NumPy's `.npy` and Hugging Face's `.safetensors`.
#include "Sizes.h"
#include "tile/Tensor/HostTensor.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

namespace tile {
namespace {

using llvm::StringRef;
namespace json = llvm::json;

constexpr llvm::StringLiteral npyMagic = "\x93NUMPY", safetensorsSuffix = ".safetensors";

/// What is wrong with a file's contents.
struct Malformed {
  std::string why;
};

/// Empty for the types that NumPy lacks.
std::string getNpyName(DType dtype) {
  if (dtype == DType::BF16 || (isFloat(dtype) && bitsOf(dtype) == 8))
    return "";
  return (dtype == DType::Bool ? "b"
          : isFloat(dtype)     ? "f"
          : isSigned(dtype)    ? "i"
                               : "u") +
         std::to_string(sizeOf(dtype));
}

std::string getSafetensorsName(DType dtype) {
  const StringRef name = infoOf(dtype).shortName;
  return name.starts_with("f8") ? "F8_" + name.drop_front(2).upper() : name.upper();
}

DType findDType(StringRef name, std::string (*getName)(DType)) {
  for (const DTypeInfo &info : allDTypes)
    if (!name.empty() && getName(info.dtype) == name)
      return info.dtype;
  throw Malformed{"the element type '" + name.str() + "' is not supported"};
}

StringRef take(StringRef &bytes, uint64_t count) {
  if (count > bytes.size())
    throw Malformed{"the file is cut off"};
  return std::exchange(bytes, bytes.drop_front(count)).take_front(count);
}

void fill(HostTensor &tensor, StringRef bytes) {
  const std::optional<size_t> size = countBytes(tensor.dtype, tensor.shape);
  if (!size)
    throw Malformed{"its shape is out of range"};
  const auto contents = std::as_bytes(std::span<const char>(std::string_view(take(bytes, *size))));
  tensor.data.assign(contents.begin(), contents.end());
}

/// The first axis is the fastest in Fortran's order.
void toRowMajor(HostTensor &tensor) {
  const size_t size = sizeOf(tensor.dtype);
  std::vector<std::byte> ordered(tensor.data.size());
  for (size_t from = 0; from < ordered.size() / size; ++from) {
    size_t to = 0, rest = from;
    for (int64_t extent : tensor.shape)
      to = to * extent + std::exchange(rest, rest / extent) % extent;
    std::copy_n(&tensor.data[from * size], size, &ordered[to * size]);
  }
  tensor.data = std::move(ordered);
}

HostTensor parseNpy(StringRef bytes) {
  if (take(bytes, npyMagic.size()) != npyMagic)
    throw Malformed{"it is not a .npy file"};
  const bool isVersion1 = take(bytes, 2).front() == 1;
  const uint32_t length = isVersion1 ? llvm::support::endian::read16le(take(bytes, 2).data())
                                     : llvm::support::endian::read32le(take(bytes, 4).data());
  const StringRef header = take(bytes, length);
  auto field = [&](const std::string &name, const std::string &pattern) {
    llvm::SmallVector<StringRef> groups;
    if (!llvm::Regex("'" + name + "': *" + pattern).match(header, &groups))
      throw Malformed{"its header has no '" + name + "' that Tile can read"};
    return groups[1];
  };

  const StringRef type = field("descr", "'([<>|=][^']*)'");
  HostTensor tensor{findDType(type.drop_front(), getNpyName)};
  for (StringRef size : llvm::split(field("shape", "\\(([0-9, ]*)\\)"), ','))
    if (!size.trim().empty() && size.trim().getAsInteger(10, tensor.shape.emplace_back()))
      throw Malformed{"its shape is out of range"};
  fill(tensor, bytes);
  for (size_t size = sizeOf(tensor.dtype), i = 0; type.front() == '>' && i < tensor.data.size();
       i += size)
    std::reverse(&tensor.data[i], &tensor.data[i] + size);
  if (field("fortran_order", "(True|False)") == "True")
    toRowMajor(tensor);
  return tensor;
}

HostTensor parseSafetensors(StringRef bytes, StringRef key) {
  const StringRef text = take(bytes, llvm::support::endian::read64le(take(bytes, 8).data()));
  // The parser recurses, and a real header is 3 levels deep.
  constexpr size_t maxDepth = 64;
  size_t depth = 0;
  if (llvm::any_of(text, [&](char c) {
        return (depth += c == '[' || c == '{'              ? 1
                         : (c == ']' || c == '}') && depth ? -1
                                                           : 0) > maxDepth;
      }))
    throw Malformed{"its header is nested too deeply"};
  std::optional<json::Value> header = llvm::expectedToOptional(json::parse(text));
  json::Object *entries = header ? header->getAsObject() : nullptr;
  if (!entries)
    throw Malformed{"its header is not a JSON object"};
  entries->erase("__metadata__");
  const json::Value *entry =
      key.empty() && entries->size() == 1 ? &entries->begin()->second : entries->get(key);
  if (!entry) {
    auto keys =
        llvm::map_to_vector(*entries, [](const auto &pair) { return StringRef(pair.first); });
    llvm::sort(keys);
    throw Malformed{(key.empty() ? "it needs a key" : "it has no key '" + key.str() + "'") +
                    "; its keys are " + llvm::join(llvm::ArrayRef(keys).take_front(20), ", ")};
  }

  HostTensor tensor;
  std::string type;
  std::vector<int64_t> offsets;
  json::Path::Root root;
  json::ObjectMapper fields(*entry, root);
  if (!fields || !fields.map("dtype", type) || !fields.map("shape", tensor.shape) ||
      !fields.map("data_offsets", offsets) || offsets.size() != 2)
    throw Malformed{"the tensor's entry needs 'dtype', 'shape' and two 'data_offsets'"};
  tensor.dtype = findDType(type, getSafetensorsName);
  if (offsets[0] < 0 || offsets[1] < offsets[0] ||
      countBytes(tensor.dtype, tensor.shape) != static_cast<size_t>(offsets[1] - offsets[0]))
    throw Malformed{"the tensor's offsets do not fit its shape"};
  take(bytes, offsets[0]);
  fill(tensor, bytes);
  return tensor;
}

/// The header, behind its little-endian length and padded so that the data is aligned.
std::string frame(const std::string &prefix, size_t lengthBytes, std::string header, char last) {
  constexpr size_t alignment = 64;
  header.resize(llvm::alignTo(prefix.size() + lengthBytes + header.size() + 1, alignment) -
                    prefix.size() - lengthBytes,
                ' ');
  header.back() = last;
  std::array<char, 8> length{};
  llvm::support::endian::write64le(length.data(), header.size());
  return prefix + std::string(length.data(), lengthBytes) + header;
}

} // namespace

bool HostTensor::namesFile(std::string_view text) {
  const StringRef path = text;
  const bool isQuoted = path.size() > 1 && (path.front() == '\'' || path.front() == '"') &&
                        path.back() == path.front();
  return !isQuoted && (path.ends_with(".npy") || path.ends_with(safetensorsSuffix) ||
                       path.contains(".safetensors:"));
}

HostTensor HostTensor::load(const std::string &path) {
  const size_t split = path.find(".safetensors:");
  const std::string name =
      split == std::string::npos ? path : path.substr(0, split + safetensorsSuffix.size());
  try {
    const auto file =
        llvm::MemoryBuffer::getFile(name, /*IsText=*/false, /*RequiresNullTerminator=*/false);
    if (!file)
      throw Malformed{file.getError().message()};
    return name.ends_with(safetensorsSuffix)
               ? parseSafetensors((*file)->getBuffer(), StringRef(path).substr(name.size() + 1))
               : parseNpy((*file)->getBuffer());
  } catch (const Malformed &fault) {
    throw Error("cannot read '" + name + "': " + fault.why);
  }
}

std::string HostTensor::serialize(const std::string &path, const std::string &key) const {
  std::string file;
  if (path.ends_with(safetensorsSuffix)) {
    json::Object entry{{"dtype", getSafetensorsName(dtype)},
                       {"shape", shape},
                       {"data_offsets", json::Array{0, data.size()}}};
    file =
        frame("", 8, llvm::formatv("{0}", json::Value(json::Object{{key, std::move(entry)}})), ' ');
  } else if (!path.ends_with(".npy")) {
    throw Error("cannot write '" + path + "': the name must end in .npy or .safetensors");
  } else if (getNpyName(dtype).empty()) {
    throw Error("cannot write '" + path + "': .npy has no " + std::string(nameOf(dtype)) +
                "; use .safetensors");
  } else {
    std::string sizes;
    for (int64_t size : shape)
      sizes += std::to_string(size) + ", ";
    const std::string type = (sizeOf(dtype) == 1 ? "|" : "<") + getNpyName(dtype);
    file = frame(npyMagic.str() + std::string("\1\0", 2), 2,
                 "{'descr': '" + type + "', 'fortran_order': False, 'shape': (" + sizes + "), }",
                 '\n');
  }
  return file.append(reinterpret_cast<const char *>(data.data()), data.size());
}

} // namespace tile
