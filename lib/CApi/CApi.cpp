#include "Operators/Support.h"
#include "tile-c/tile.h"
#include "tile/Compiler/Module.h"
#include "tile/Operators/Registry.h"
#include "tile/Storage/Cache.h"

// NOLINTBEGIN(readability-identifier-naming): the header has C's names.
struct tile_module : tile::Module {};
struct tile_kernel : tile::Kernel {};
struct tile_operator : tile::Operator::Function {};
struct tile_meta {
  const tile::Meta &meta;
  std::exception_ptr failure;
};
// NOLINTEND(readability-identifier-naming)

namespace tile {
namespace {

using Kind = Argument::Kind;
static_assert(TILE_F64 == static_cast<int>(DType::F64) &&
              TILE_ARG_POINTER == static_cast<int>(Kind::Pointer));

thread_local std::string lastError;

/// Only to be called while an exception is handled.
tile_status keepError() {
  try {
    throw;
  } catch (const std::exception &error) {
    lastError = error.what();
    return dynamic_cast<const SourceError *>(&error) ? TILE_SOURCE_ERROR : TILE_ERROR;
  }
}

template <typename Action> tile_status guarded(Action action) {
  try {
    action();
    return TILE_OK;
  } catch (const std::exception &) {
    return keepError();
  }
}

[[noreturn]] void refuseNull(const char *name) { throw Error(std::string(name) + " is NULL"); }
template <typename T> T *require(T *pointer, const char *name) {
  if (!pointer)
    refuseNull(name);
  return pointer;
}

/// Leaves NULL behind on a failure.
template <typename Handle, typename Make> tile_status create(Handle **result, Make make) {
  return guarded([&] {
    *require(result, "the place for the result") = nullptr;
    *result = make();
  });
}

tile_device *toHandle(Device device) { return reinterpret_cast<tile_device *>(&device.backend()); }
Backend *toBackend(tile_device *device) {
  return reinterpret_cast<Backend *>(require(device, "the device"));
}

SourceOptions convert(const tile_source_options *given) {
  SourceOptions options;
  for (const char *const *path = given ? given->import_paths : nullptr; path && *path; ++path)
    options.importPaths.emplace_back(*path);
  for (const char *const *define = given ? given->defines : nullptr; define && *define; ++define) {
    const std::string text = *define;
    const size_t split = text.find('=');
    if (split == std::string::npos)
      throw Error("a define must be NAME=VALUE, but one is '" + text + "'");
    options.defines[text.substr(0, split)] = text.substr(split + 1);
  }
  return options;
}

DType toDType(int32_t dtype) {
  if (static_cast<size_t>(dtype) >= allDTypes.size())
    throw Error("an argument has no tile_dtype");
  return static_cast<DType>(dtype);
}

void convert(const tile_argument &given, Argument &argument) {
  argument.kind = static_cast<Kind>(given.kind);
  argument.bits = given.integer;
  if (given.kind == TILE_ARG_BUFFER || given.kind == TILE_ARG_POINTER) {
    argument.dtype = toDType(given.dtype);
    argument.bytes = given.kind == TILE_ARG_BUFFER ? given.size * sizeOf(argument.dtype) : 0;
    argument.backend = toBackend(given.device);
  } else if (given.kind != TILE_ARG_INT && given.kind != TILE_ARG_FLOAT) {
    switch (given.kind) {
    case TILE_ARG_TENSOR:
      argument = argumentOfDLPack(given.data);
      break;
    case TILE_ARG_NONE:
      argument = None();
      break;
    case TILE_ARG_BOOL:
      argument = given.integer != 0;
      break;
    case TILE_ARG_UINT:
      argument = static_cast<uint64_t>(given.integer);
      break;
    case TILE_ARG_DTYPE:
      argument = toDType(given.dtype);
      break;
    case TILE_ARG_STRING:
    case TILE_ARG_EXPRESSION:
      argument.bits = 0;
      argument.text = require(given.text, "the text of an argument");
      break;
    default:
      throw Error("an argument has the kind " + std::to_string(given.kind) +
                  ", which a kernel cannot take");
    }
  }
  if (given.name)
    argument.name = given.name;
}

Operand toOperand(const tile_argument &given) {
  if (given.name)
    throw Error("the inputs of an operator go by position");
  if (given.kind == TILE_ARG_COMPLEX)
    return std::complex(given.real, given.imaginary);
  if (given.kind == TILE_ARG_TENSOR)
    return Tensor::borrowDLPack(given.data);
  Argument argument;
  convert(given, argument);
  if (argument.kind == Kind::Buffer)
    return Tensor::borrow(Device(*argument.backend), argument.dtype, const_cast<void *>(given.data),
                          {static_cast<int64_t>(given.size)});
  return argument.toConstant();
}

Grid evaluate(const tile_grid &grid, const Meta &meta) {
  if (!grid.function)
    return {grid.programs[0], grid.programs[1], grid.programs[2]};
  Grid programs(1);
  tile_meta handle{meta};
  grid.function(&handle, grid.user, programs.extents.data());
  if (handle.failure)
    std::rethrow_exception(handle.failure);
  return programs;
}

} // namespace
} // namespace tile

using namespace tile;

const char *tile_last_error() { return lastError.c_str(); }

tile_status tile_device_named(const char *name, tile_device **device) {
  return create(device, [&] { return toHandle(Device::named(require(name, "the name"))); });
}
tile_status tile_device_of(const void *address, tile_device **device) {
  return create(device, [&] { return toHandle(Device::of(address)); });
}
tile_status tile_device_synchronize(tile_device *device) {
  return guarded([&] { Device(*toBackend(device)).synchronize(); });
}

tile_status tile_set_cache(const char *directory, uint64_t maxBytes) {
  return guarded([&] { setCacheOptions({require(directory, "the directory"), maxBytes}); });
}
tile_status tile_record_manifest(const char *path) {
  return guarded([&] { recordManifest(path ? path : ""); });
}

tile_status tile_module_from_file(const char *path, const tile_source_options *options,
                                  tile_module **module) {
  return create(module, [&] {
    return new tile_module{Module::fromFile(require(path, "the path"), convert(options))};
  });
}
tile_status tile_module_from_source(const char *text, const tile_source_options *options,
                                    tile_module **module) {
  return create(module, [&] {
    return new tile_module{Module::fromSource(require(text, "the text"), convert(options))};
  });
}
tile_status tile_module_from_bundle(const void *bytes, size_t size, tile_module **module) {
  return create(module, [&] {
    return new tile_module{
        Module::fromBundle({static_cast<const char *>(require(bytes, "the bundle")), size})};
  });
}
void tile_module_release(tile_module *module) { delete module; }

tile_status tile_module_kernel(const tile_module *module, const char *name, tile_kernel **kernel) {
  return create(kernel, [&] {
    return new tile_kernel{require(module, "the module")->kernel(name ? name : "")};
  });
}
void tile_kernel_release(tile_kernel *kernel) { delete kernel; }

int64_t tile_meta_get(tile_meta *meta, const char *name) {
  // The exception must not pass through the caller's C frames.
  try {
    return meta->meta[require(name, "the name")];
  } catch (const std::exception &) {
    meta->failure = std::current_exception();
    return 1;
  }
}

tile_status tile_launch(const tile_kernel *kernel, const tile_grid *grid,
                        const tile_argument *arguments, size_t count, void *stream) {
  return guarded([&] {
    Small<Argument, 64> converted(count, Argument());
    for (size_t i = 0; i < count; ++i)
      convert(require(arguments, "the list of arguments")[i], converted[i]);
    require(kernel, "the kernel")
        ->launch([&](const Meta &meta) { return evaluate(*require(grid, "the grid"), meta); },
                 {converted.data(), count}, {.stream = {stream}});
  });
}

tile_status tile_operator_named(const char *name, tile_operator **op) {
  return create(op, [&] { return new tile_operator{Operator::find(require(name, "the name"))}; });
}
tile_status tile_module_pointwise(const tile_module *module, const char *name, tile_operator **op) {
  return create(op, [&] {
    return new tile_operator{require(module, "the module")->pointwise(name ? name : "")};
  });
}
void tile_operator_release(tile_operator *op) { delete op; }

tile_status tile_operator_call(const tile_operator *op, const tile_argument *inputs,
                               size_t inputCount, tile_output *outputs, size_t outputCount,
                               void *stream) {
  return guarded([&] {
    std::vector<Operand> operands;
    operands.reserve(inputCount);
    for (size_t i = 0; i < inputCount; ++i)
      operands.push_back(toOperand(require(inputs, "the list of inputs")[i]));
    CallOptions options{.stream = {stream}};
    for (size_t i = 0; i < outputCount; ++i) {
      tile_output &output = require(outputs, "the list of outputs")[i];
      output.allocated = nullptr;
      options.out.push_back(output.given ? Tensor::borrowDLPack(output.given) : Tensor());
    }
    const std::vector<Tensor> results = (*require(op, "the operator"))(operands, options);
    for (size_t i = 0; i < std::min(outputCount, results.size()); ++i)
      if (!outputs[i].given)
        outputs[i].allocated = results[i].toDLPackVersioned();
  });
}
