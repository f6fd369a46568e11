// The records as JSON. A field that has its default value is left out, and one that is not known is
// refused, so a mistyped manifest is noticed.
#include "Records.h"

#include "Digest.h"

#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

namespace tile {
namespace {

using Json = nlohmann::json;

/// `fields(record, visit)` calls `visit(key, field)` for each field.
#define TILE_FIELDS(Type, ...)                                                                     \
  template <typename Self, typename Visit>                                                         \
    requires std::same_as<std::remove_const_t<Self>, Type>                                         \
  void fields(Self &self, Visit visit) {                                                           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TILE_FIELD, __VA_ARGS__))                             \
  }
#define TILE_FIELD(name) visit(#name, self.name);

TILE_FIELDS(Origin, file, source, imports, defines)
TILE_FIELDS(CompileOptions, numWarps, numStages, contract)
TILE_FIELDS(Signature, bindings, options)
TILE_FIELDS(ArgumentFacts, multipleOf, isOne)
TILE_FIELDS(Assumptions, arguments, disjoint, smallBuffers)
TILE_FIELDS(ArgumentUse, usefulMultiple, tileLength, isStride, isWritten)
TILE_FIELDS(KernelUses, uses, maxSmallGrid, required)
TILE_FIELDS(Parameter, isConstexpr, type, defaultValue, specialize)
TILE_FIELDS(Site, position, message, context)
TILE_FIELDS(TensorMap, rowBytes, rows, stride, strideFactors)
TILE_FIELDS(LaunchDescriptor::Slot, name, type, offset)
TILE_FIELDS(LaunchDescriptor, entry, parameters, extents, hiddenOffset, threadsPerProgram,
            maxProgramsPerBlock, sharedBytes, workspaceBytes, work, hasAssertions, waits,
            makesPointers, awaitsPredecessor, isPersistent, needsOwnArch, tensorMaps, sites)
TILE_FIELDS(CompiledKernel, descriptor)
TILE_FIELDS(Formula::Node, op, operands, value)
TILE_FIELDS(Autotune, configs, key)
TILE_FIELDS(Decorator::Rule, name, node)
TILE_FIELDS(Decorator, heuristics, formula, autotune, needsHost)
TILE_FIELDS(PointwiseSchema::Output, operands, method)
TILE_FIELDS(PointwiseSchema::Limits, tileSize, programs, warps)
TILE_FIELDS(PointwiseSchema, outputs, isTensor, dtypes, limits)
TILE_FIELDS(FunctionRecord, origin, name, parameters, isConstexpr, schema, complexMode)
TILE_FIELDS(ManifestLine::Input, tensor, call, output, value, isComplex)
TILE_FIELDS(ManifestLine::Call, function, inputs)
TILE_FIELDS(ManifestLine::View, type, shape, strides, misalignment, isOnHost)
TILE_FIELDS(Archive::Variant, assumptions, target, code)
TILE_FIELDS(Archive::Typed, signature, uses, variants)
TILE_FIELDS(Archive::Kernel, origin, name, recipe, parameterNames, parameters, decorators, tuned,
            signatures)
TILE_FIELDS(Archive, key, kernels, functions, code, unproved)

/// It is flat, since people write these.
template <typename Self, typename Visit>
  requires std::same_as<std::remove_const_t<Self>, ManifestLine>
void fields(Self &self, Visit visit) {
  fields(self.origin, visit);
  fields(self.options, visit);
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TILE_FIELD, kernel, types, values, disjoint,
                                           smallBuffers, tuned, calls, tensors, outputs))
}

template <typename T>
concept Record = requires(T &value) { fields(value, [](const char *, auto &) {}); };
template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

constexpr auto namesOf(Formula::Op) { return Formula::spellings; }
constexpr auto namesOf(ComplexMode) {
  return std::array{"none", "elementwise", "cross", "fallback"};
}
constexpr auto namesOf(PointwiseSchema::Number) {
  return std::array{"any", "bool", "int", "float"};
}
constexpr auto namesOf(Promotion) { return promotionNames; }

[[noreturn]] void refuse(const Json &json, const std::string &expected) {
  throw Error("expected " + expected + ", but found " +
              (json.is_structured()
                   ? json.type_name()
                   : json.dump(-1, ' ', false, Json::error_handler_t::replace).substr(0, 80)));
}

template <typename T>
T parsed(const Json &json, std::optional<T> (*parse)(std::string_view), const char *what) {
  const std::optional<T> value =
      json.is_string() ? parse(json.get_ref<const std::string &>()) : std::nullopt;
  return value ? *value : (refuse(json, what), T());
}

template <typename T> Json write(const T &value) {
  if constexpr (Record<T>) {
    auto writeAll = [](const T &record) {
      Json object = Json::object();
      fields(record, [&](const char *key, const auto &field) { object[key] = write(field); });
      return object;
    };
    static const Json defaults(writeAll(T()));
    Json object = writeAll(value);
    for (auto field = defaults.begin(); field != defaults.end(); ++field)
      if (object[field.key()] == *field)
        object.erase(field.key());
    return object;
  } else if constexpr (std::same_as<T, std::optional<Constant>>) {
    // `None` is a value too.
    return value ? Json::array({write(*value)}) : Json();
  } else if constexpr (Optional<T>) {
    return value ? write(*value) : Json();
  } else if constexpr (Map<T>) {
    Json object = Json::object();
    for (const auto &[key, item] : value)
      object[key] = write(item);
    return object;
  } else if constexpr (List<T>) {
    Json array = Json::array();
    for (const auto &item : value)
      array.push_back(write<typename T::value_type>(item));
    return array;
  } else if constexpr (std::same_as<T, Constant>) {
    return std::visit([](const auto &one) { return write(one); }, value);
  } else if constexpr (std::same_as<T, Binding>) {
    const auto *type = std::get_if<ParameterType>(&value);
    return type ? write(*type) : Json::array({write(std::get<Constant>(value))});
  } else if constexpr (std::same_as<T, None>) {
    return nullptr;
  } else if constexpr (std::same_as<T, double>) {
    return std::isfinite(value) ? Json(value) : Json{{"float", std::to_string(value)}};
  } else if constexpr (std::same_as<T, DType>) {
    return {{"dtype", nameOf(value)}};
  } else if constexpr (std::same_as<T, Expression>) {
    return {{"expression", value.text}};
  } else if constexpr (std::same_as<T, ParameterType> || std::same_as<T, Target>) {
    return toString(value);
  } else if constexpr (std::same_as<T, Formula>) {
    return write(value.nodes());
  } else if constexpr (std::is_enum_v<T>) {
    return namesOf(value)[static_cast<size_t>(value)];
  } else {
    return value;
  }
}

Constant readConstant(const Json &json) {
  if (json.is_null())
    return None();
  if (json.is_boolean())
    return json.get<bool>();
  if (json.is_number_integer())
    return json.is_number_unsigned() ? Argument(json.get<uint64_t>()).toConstant()
                                     : json.get<int64_t>();
  if (json.is_number())
    return json.get<double>();
  if (json.is_string())
    return json.get<std::string>();
  if (json.contains("dtype"))
    return parsed(json["dtype"], parseDType, "an element type");
  if (json.contains("expression"))
    return Expression{json["expression"].get<std::string>()};
  const std::string digits = json.contains("float") ? json["float"].get<std::string>() : "";
  double real = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), real).ec != std::errc())
    refuse(json, "a constant");
  return real;
}

template <typename T> T read(const Json &json) {
  T value{};
  if constexpr (Record<T> || Map<T>) {
    if (!json.is_object())
      refuse(json, "an object");
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      bool isKnown = Map<T>;
      if constexpr (Map<T>)
        value[entry.key()] = read<typename T::mapped_type>(*entry);
      else
        fields(value, [&]<typename Field>(const char *key, Field &field) {
          if (!isKnown && std::exchange(isKnown, entry.key() == key) != isKnown)
            field = read<Field>(*entry);
        });
      if (!isKnown)
        throw Error("the key '" + entry.key() + "' is not known");
    }
  } else if constexpr (std::same_as<T, std::optional<Constant>>) {
    value = json.is_null() ? T() : readConstant(json.at(0));
  } else if constexpr (Optional<T>) {
    value = json.is_null() ? T() : read<typename T::value_type>(json);
  } else if constexpr (List<T>) {
    if (!json.is_array())
      refuse(json, "a list");
    for (const Json &item : json)
      value.push_back(read<typename T::value_type>(item));
  } else if constexpr (std::same_as<T, Constant>) {
    value = readConstant(json);
  } else if constexpr (std::same_as<T, Binding>) {
    value = json.is_array() ? Binding(readConstant(json.at(0))) : read<ParameterType>(json);
  } else if constexpr (std::same_as<T, ParameterType>) {
    value = parsed(json, parseParameterType, "a type");
  } else if constexpr (std::same_as<T, Target>) {
    value = parsed(json, parseTarget, "a target");
  } else if constexpr (std::same_as<T, Formula>) {
    for (const Formula::Node &node : read<std::vector<Formula::Node>>(json))
      value.add(node);
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = namesOf(value);
    const size_t index = std::ranges::find(names, json.get<std::string>()) - names.begin();
    value = index < names.size() ? static_cast<T>(index) : (refuse(json, "a known name"), T());
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    if (json.is_number_unsigned()
            ? !std::in_range<T>(json.get<uint64_t>())
            : !json.is_number_integer() || !std::in_range<T>(json.get<int64_t>()))
      refuse(json, "an integer in range");
    json.get_to(value);
  } else {
    json.get_to(value);
  }
  return value;
}

template <typename T> std::string toJsonText(const T &value) {
  return write(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename T> T fromJsonText(std::string_view text) {
  try {
    return read<T>(Json::parse(text));
  } catch (const Json::exception &error) {
    const std::string_view message = error.what();
    throw Error(std::string(message.substr(message.find(' ') + 1)));
  }
}

// A file is the magic, the version, the checksum of the rest, and then strings behind their
// lengths: the JSON, and the PTX and the binary of each piece of code.
constexpr std::string_view magic = "TILEPACK";
constexpr uint64_t formatVersion = 1;
constexpr size_t checksumLength = 32;

void append(std::string &bytes, uint64_t number) {
  bytes.append(std::bit_cast<std::array<char, 8>>(number).data(), 8);
}

std::string_view take(std::string_view &bytes, uint64_t count) {
  if (count > bytes.size())
    throw Error("it is cut off");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

uint64_t takeNumber(std::string_view &bytes) {
  uint64_t number = 0;
  std::memcpy(&number, take(bytes, 8).data(),
              8); // NOLINT(bugprone-suspicious-stringview-data-usage)
  return number;
}

} // namespace

std::string toText(const ManifestLine &line) { return toJsonText(line); }
ManifestLine parseManifestLine(std::string_view text) { return fromJsonText<ManifestLine>(text); }

std::string Archive::toBytes() const {
  std::string rest;
  auto add = [&](const std::string &part) {
    append(rest, part.size());
    rest += part;
  };
  add(toJsonText(*this));
  for (const CompiledKernel &kernel : code) {
    add(kernel.ptx);
    add(kernel.binary);
  }
  std::string bytes(magic);
  append(bytes, formatVersion);
  return bytes + digestOf({rest}) + rest;
}

Archive Archive::fromBytes(std::string_view bytes) {
  if (!bytes.starts_with(magic))
    throw Error("it is not a bundle");
  take(bytes, magic.size());
  if (const uint64_t version = takeNumber(bytes); version != formatVersion)
    throw Error("it has format version " + std::to_string(version) +
                ", and this Tile reads up to " + std::to_string(formatVersion));
  if (const std::string_view checksum = take(bytes, checksumLength); checksum != digestOf({bytes}))
    throw Error("it is damaged or cut off: the checksum differs");
  auto next = [&] { return take(bytes, takeNumber(bytes)); };
  auto archive = fromJsonText<Archive>(next());
  for (CompiledKernel &kernel : archive.code) {
    kernel.ptx = next();
    kernel.binary = next();
  }
  return archive;
}

} // namespace tile
