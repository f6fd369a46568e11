#include "tile/Dialect/KernelAttributes.h"

namespace tile::ir {

int64_t getInteger(Operation *op, StringRef name, int64_t fallback) {
  auto value = op->getAttrOfType<IntegerAttr>(name);
  return value ? value.getValue().getSExtValue() : fallback;
}

void setInteger(Operation *op, StringRef name, int64_t value) {
  op->setAttr(name, mlir::Builder(op).getI64IntegerAttr(value));
}

Type toIrType(MLIRContext *context, DType dtype) {
  switch (dtype) {
  case DType::F8E4M3:
    return Float8E4M3FNType::get(context);
  case DType::F8E5M2:
    return Float8E5M2Type::get(context);
  case DType::F16:
    return Float16Type::get(context);
  case DType::BF16:
    return BFloat16Type::get(context);
  case DType::F32:
    return Float32Type::get(context);
  case DType::F64:
    return Float64Type::get(context);
  default:
    return IntegerType::get(context, bitsOf(dtype));
  }
}

Type toIrType(MLIRContext *context, ParameterType type) {
  if (!type.isPointer)
    return toIrType(context, type.dtype);
  return PointerType::get(toIrType(context, type.dtype == DType::Bool ? DType::I8 : type.dtype));
}

std::optional<ParameterType> toParameterType(Type type) {
  auto pointer = dyn_cast<PointerType>(type);
  Type element = pointer ? pointer.getPointee() : type;
  for (const DTypeInfo &info : allDTypes)
    if (element.isIntOrFloat() && info.bits == element.getIntOrFloatBitWidth() &&
        toIrType(type.getContext(), info.dtype) == element)
      return ParameterType{info.dtype, pointer != nullptr};
  return std::nullopt;
}

std::string getArgumentName(func::FuncOp kernel, unsigned index) {
  auto name = kernel.getArgAttrOfType<StringAttr>(index, attr::name);
  return name ? name.str() : "arg" + std::to_string(index);
}

ParameterType getArgumentType(func::FuncOp kernel, unsigned index) {
  auto spelled = kernel.getArgAttrOfType<StringAttr>(index, attr::type);
  return (spelled ? parseParameterType(spelled.getValue())
                  : toParameterType(kernel.getArgumentTypes()[index]))
      .value_or(ParameterType());
}

void describeArgument(func::FuncOp kernel, unsigned index, StringRef name, ParameterType type) {
  mlir::Builder builder(kernel);
  kernel.setArgAttr(index, attr::name, builder.getStringAttr(name));
  if (toParameterType(kernel.getArgumentTypes()[index]) != type)
    kernel.setArgAttr(index, attr::type, builder.getStringAttr(toString(type)));
}

Assumptions getAssumptions(func::FuncOp kernel) {
  Assumptions assumptions{{}, kernel->hasAttr(attr::disjoint), kernel->hasAttr(attr::smallBuffers)};
  for (unsigned i : llvm::seq(kernel.getNumArguments())) {
    auto multiple = kernel.getArgAttrOfType<IntegerAttr>(i, attr::multipleOf);
    assumptions.arguments.push_back({multiple ? static_cast<unsigned>(multiple.getInt()) : 1,
                                     kernel.getArgAttr(i, attr::isOne) != nullptr});
  }
  return assumptions;
}

void addAssumptions(func::FuncOp kernel, const Assumptions &assumptions) {
  mlir::Builder builder(kernel);
  Assumptions known = getAssumptions(kernel);
  for (auto [i, facts] : llvm::enumerate(assumptions.arguments)) {
    if (facts.multipleOf > known.arguments[i].multipleOf)
      kernel.setArgAttr(i, attr::multipleOf, builder.getI64IntegerAttr(facts.multipleOf));
    if (facts.isOne)
      kernel.setArgAttr(i, attr::isOne, builder.getUnitAttr());
  }
  if (assumptions.disjoint)
    kernel->setAttr(attr::disjoint, builder.getUnitAttr());
  if (assumptions.smallBuffers)
    kernel->setAttr(attr::smallBuffers, builder.getUnitAttr());
}

void setOptions(func::FuncOp kernel, const CompileOptions &options) {
  if (options.numWarps)
    setInteger(kernel, attr::numWarps, options.numWarps);
  if (options.numStages)
    setInteger(kernel, attr::numStages, options.numStages);
  if (!options.contract)
    kernel->setAttr(attr::noContract, UnitAttr::get(kernel.getContext()));
}

// From the table of compute capabilities in the CUDA C++ Programming Guide.
int64_t getSharedLimit(func::FuncOp kernel) {
  const int64_t arch = getInteger(kernel, attr::arch);
  return (arch == 80 ? 163 : arch == 90 || arch == 100 ? 227 : 99) << 10;
}

bool hasAsyncProducts(func::FuncOp kernel) {
  return kernel.walk([](MmaOp op) { return WalkResult(failure(op.isAsync())); }).wasInterrupted();
}

bool computesOnProducts(func::FuncOp kernel) {
  return kernel.walk([](MmaOp op) { return WalkResult(failure(op.getWholeRows())); })
      .wasInterrupted();
}

std::vector<TensorMap> getTensorMaps(Operation *function) {
  std::vector<TensorMap> maps;
  if (const auto list = function->getAttrOfType<ArrayAttr>(attr::tensorMaps))
    for (const ArrayRef<int64_t> fields : list.getAsRange<DenseI64ArrayAttr>())
      maps.push_back({static_cast<uint32_t>(fields[0]),
                      static_cast<uint32_t>(fields[1]),
                      fields[2],
                      {fields.begin() + 3, fields.end()}});
  return maps;
}

void setTensorMaps(Operation *function, ArrayRef<TensorMap> maps) {
  mlir::Builder builder(function);
  const auto list = llvm::map_to_vector(maps, [&](const TensorMap &map) -> Attribute {
    SmallVector<int64_t> fields = {map.rowBytes, map.rows, map.stride};
    llvm::append_range(fields, map.strideFactors);
    return builder.getDenseI64ArrayAttr(fields);
  });
  function->setAttr(attr::tensorMaps, builder.getArrayAttr(list));
}

ArrayRef<int32_t> getChannelStages(func::FuncOp kernel) {
  const auto stages = kernel->getAttrOfType<DenseI32ArrayAttr>(attr::stages);
  return stages ? stages.asArrayRef() : ArrayRef<int32_t>();
}

SmallVector<int64_t> getChannelBytes(func::FuncOp kernel) {
  SmallVector<int64_t> bytes(getChannelStages(kernel).size());
  kernel.walk([&](ReceiveOp receive) {
    bytes.resize(std::max<size_t>(bytes.size(), size_t{receive.getChannel()} + 1));
    int64_t &most = bytes[receive.getChannel()];
    most = std::max<int64_t>(most, receive.getType().getBytes());
  });
  return bytes;
}

static bool isPowerOfTwoUpTo(Attribute value, int64_t most) {
  auto integer = dyn_cast<IntegerAttr>(value);
  return integer && integer.getType().isSignlessInteger() && integer.getValue().isPowerOf2() &&
         integer.getValue().ule(most);
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  bool isValid = true;
  if (name == attr::version) {
    if (!isa<IntegerAttr>(value) || cast<IntegerAttr>(value).getValue() != formatVersion)
      return op->emitError() << "this file has format version " << value
                             << ", but this release of Tile reads version " << formatVersion;
  } else if (name == attr::numWarps) {
    isValid = isPowerOfTwoUpTo(value, 32);
  } else if (name == attr::programsPerBlock || name == attr::rotated) {
    isValid = isPowerOfTwoUpTo(value, 1 << maxThreadBits);
  } else if (name == attr::threads) {
    // The threads of a `gpu.func` include those of a loader.
    const int64_t threads = getInteger(op, name);
    isValid = isa<func::FuncOp>(op) && !op->hasAttr(attr::workspaceBytes)
                  ? isPowerOfTwoUpTo(value, 1 << maxThreadBits)
                  : threads > 0 && threads <= 1 << maxThreadBits;
  } else if (name == attr::numStages || name == attr::maxRegisters) {
    isValid = isa<IntegerAttr>(value) && getInteger(op, name) > 0 && getInteger(op, name) < 256;
  } else if (name == attr::stages) {
    isValid = isa<DenseI32ArrayAttr>(value) &&
              llvm::all_of(cast<DenseI32ArrayAttr>(value).asArrayRef(),
                           [](int32_t stages) { return stages > 0 && stages <= 32; });
  } else if (name == attr::extents) {
    isValid = isa<DenseI32ArrayAttr>(value);
  } else if (name == attr::arch) {
    isValid = isa<IntegerAttr>(value) && getInteger(op, name) >= 80 && getInteger(op, name) < 1000;
  } else if (name == attr::tensorMaps) {
    isValid = isa<ArrayAttr>(value) && llvm::all_of(cast<ArrayAttr>(value), [](Attribute map) {
                return isa<DenseI64ArrayAttr>(map) && cast<DenseI64ArrayAttr>(map).size() >= 3;
              });
  } else if (name == attr::loader) {
    isValid = isa<FlatSymbolRefAttr>(value);
  } else if (name == attr::parameters) {
    isValid =
        isa<ArrayAttr>(value) && llvm::all_of(cast<ArrayAttr>(value), llvm::IsaPred<StringAttr>);
  } else if (name == attr::constants) {
    isValid = isa<DictionaryAttr>(value) &&
              llvm::all_of(cast<DictionaryAttr>(value),
                           [](NamedAttribute entry) { return isa<StringAttr>(entry.getValue()); });
  } else if (!llvm::is_contained({attr::noContract, attr::disjoint, attr::smallBuffers,
                                  attr::sharedBytes, attr::workspaceBytes, attr::sites,
                                  attr::chunks, attr::persistent},
                                 name)) {
    return op->emitError() << "unknown attribute '" << name << "'";
  }
  return isValid ? success() : op->emitError() << "'" << name << "' cannot be " << value;
}

LogicalResult TileDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned index,
                                                    NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  Type type = cast<FunctionOpInterface>(op).getArgumentTypes()[index];
  bool isValid = false;
  if (name == attr::name) {
    isValid = isa<StringAttr>(value);
  } else if (name == attr::type) {
    auto spelled = isa<StringAttr>(value) ? parseParameterType(cast<StringAttr>(value).getValue())
                                          : std::nullopt;
    isValid = spelled && toIrType(op->getContext(), *spelled) == type;
  } else if (name == attr::multipleOf) {
    isValid = isPowerOfTwoUpTo(value, 1 << 30) && !isa<FloatType>(type);
  } else if (name == attr::isOne) {
    isValid = isa<IntegerType>(type);
  } else {
    return op->emitError() << "unknown argument attribute '" << name << "'";
  }
  return isValid ? success()
                 : op->emitError() << "'" << name << "' of an argument of type " << type
                                   << " cannot be " << value;
}

} // namespace tile::ir
