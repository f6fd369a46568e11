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

/// Both are empty for the types that the format lacks.
std::string getNpyName(ElementType type) {
  const DType part = type.part;
  if (type == complex32 || (isNarrowFloat(part) && part != DType::F16))
    return "";
  return (type.isComplex        ? "c"
          : part == DType::Bool ? "b"
          : isFloat(part)       ? "f"
          : isSigned(part)      ? "i"
                                : "u") +
         std::to_string(type.bytes());
}

std::string getSafetensorsName(ElementType type) {
  if (type.isComplex)
    return type == complex64 ? "C64" : "";
  const StringRef name = infoOf(type.part).shortName;
  return name.starts_with("f8") ? "F8_" + name.drop_front(2).upper() : name.upper();
}

void setType(HostTensor &tensor, StringRef name, std::string (*getName)(ElementType)) {
  for (bool isComplex : {false, true})
    for (const DTypeInfo &info : allDTypes) {
      const ElementType type(info.dtype, isComplex);
      if (!name.empty() && getName(type) == name &&
          (!isComplex || type == complex64 || type == complex128)) {
        tensor.dtype = info.dtype;
        tensor.isComplex = isComplex;
        return;
      }
    }
  throw Malformed{"the element type '" + name.str() + "' is not supported"};
}

StringRef take(StringRef &bytes, uint64_t count) {
  if (count > bytes.size())
    throw Malformed{"the file is cut off"};
  return std::exchange(bytes, bytes.drop_front(count)).take_front(count);
}

void fill(HostTensor &tensor, StringRef bytes) {
  const std::optional<size_t> size = countBytes(tensor.elementType(), tensor.shape);
  if (!size)
    throw Malformed{"its shape is out of range"};
  const auto contents = std::as_bytes(std::span<const char>(std::string_view(take(bytes, *size))));
  tensor.data.assign(contents.begin(), contents.end());
}

HostTensor parseNpy(StringRef bytes) {
  if (take(bytes, npyMagic.size()) != npyMagic)
    throw Malformed{"it is not a .npy file"};
  const unsigned version = *take(bytes, 2).bytes_begin();
  if (version < 1 || version > 3)
    throw Malformed{"it has format version " + std::to_string(version) + ", and Tile reads 1 to 3"};
  const uint32_t length = version == 1 ? llvm::support::endian::read16le(take(bytes, 2).data())
                                       : llvm::support::endian::read32le(take(bytes, 4).data());
  const StringRef header = take(bytes, length);
  auto field = [&](const std::string &name, const std::string &pattern) {
    llvm::SmallVector<StringRef> groups;
    if (!llvm::Regex("'" + name + "': *" + pattern).match(header, &groups))
      throw Malformed{"its header has no '" + name + "' that Tile can read"};
    return groups[1];
  };

  const StringRef type = field("descr", "'([<>|=][^']*)'");
  HostTensor tensor;
  setType(tensor, type.drop_front(), getNpyName);
  for (StringRef size : llvm::split(field("shape", "\\(([0-9, ]*)\\)"), ','))
    if (!size.trim().empty() && size.trim().getAsInteger(10, tensor.shape.emplace_back()))
      throw Malformed{"its shape is out of range"};
  fill(tensor, bytes);
  for (size_t size = sizeOf(tensor.dtype), i = 0; type.front() == '>' && i < tensor.data.size();
       i += size)
    std::reverse(&tensor.data[i], &tensor.data[i] + size);
  tensor.isColumnMajor = field("fortran_order", "(True|False)") == "True";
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
  setType(tensor, type, getSafetensorsName);
  if (offsets[0] < 0 || offsets[1] < offsets[0] ||
      countBytes(tensor.elementType(), tensor.shape) !=
          static_cast<size_t>(offsets[1] - offsets[0]))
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

std::string HostTensor::fileOf(const std::string &path) {
  const size_t split = path.find(".safetensors:");
  return split == std::string::npos ? path : path.substr(0, split + safetensorsSuffix.size());
}

HostTensor HostTensor::parse(std::string_view bytes, const std::string &path) {
  const std::string name = fileOf(path);
  try {
    return name.ends_with(safetensorsSuffix)
               ? parseSafetensors(bytes, StringRef(path).substr(name.size() + 1))
               : parseNpy(bytes);
  } catch (const Malformed &fault) {
    throw Error("cannot read '" + name + "': " + fault.why);
  }
}

HostTensor HostTensor::load(const std::string &path, bool keepsOrder) {
  const auto file =
      llvm::MemoryBuffer::getFile(fileOf(path), /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    throw Error("cannot read '" + fileOf(path) + "': " + file.getError().message());
  HostTensor tensor = parse((*file)->getBuffer(), path);
  return tensor.isColumnMajor && !keepsOrder ? tensor.toRowMajor() : std::move(tensor);
}

std::string HostTensor::serialize(const std::string &path, const std::string &key) const {
  const bool isNpy = path.ends_with(".npy");
  if (!isNpy && !path.ends_with(safetensorsSuffix))
    throw Error("cannot write '" + path + "': the name must end in .npy or .safetensors");
  const std::string type = (isNpy ? getNpyName : getSafetensorsName)(elementType());
  if (type.empty())
    throw Error("cannot write '" + path + "': " + (isNpy ? ".npy" : ".safetensors") + " has no " +
                tile::toString(elementType()) +
                (elementType() == complex32 ? ""
                 : isNpy                    ? "; use .safetensors"
                                            : "; use .npy"));
  if (isColumnMajor && !isNpy)
    return toRowMajor().serialize(path, key);

  std::string file;
  if (isNpy) {
    std::string sizes;
    for (int64_t size : shape)
      sizes += std::to_string(size) + ", ";
    file = frame(npyMagic.str() + std::string("\1\0", 2), 2,
                 std::string("{'descr': '") + (sizeOf(dtype) == 1 ? "|" : "<") + type +
                     "', 'fortran_order': " + (isColumnMajor ? "True" : "False") + ", 'shape': (" +
                     sizes + "), }",
                 '\n');
  } else {
    json::Object entry{
        {"dtype", type}, {"shape", shape}, {"data_offsets", json::Array{0, data.size()}}};
    file =
        frame("", 8, llvm::formatv("{0}", json::Value(json::Object{{key, std::move(entry)}})), ' ');
  }
  return file.append(reinterpret_cast<const char *>(data.data()), data.size());
}

} // namespace tile
