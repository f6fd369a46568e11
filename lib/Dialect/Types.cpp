// Pointer and tile types, and the layout attribute.
#include "tile/Dialect/KernelAttributes.h"

#include "mlir/IR/DialectImplementation.h"

namespace tile::ir {

LogicalResult PointerType::verify(function_ref<InFlightDiagnostic()> emitError, Type pointee) {
  if (isa<PointerType>(pointee) || pointee.isInteger(1) || !toParameterType(pointee))
    return emitError() << "cannot point to " << pointee;
  return success();
}

bool isTileType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getRank() == 0)
    return false;
  unsigned bits = 0;
  for (int64_t size : tensor.getShape()) {
    if (size <= 0 || !llvm::isPowerOf2_64(size))
      return false;
    bits += llvm::Log2_64(size);
  }
  return bits <= maxIndexBits;
}

ArrayRef<int64_t> getShape(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

unsigned getIndexBits(Type type) { return llvm::Log2_64(llvm::product_of(getShape(type))); }

Type withElement(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

Type getTileType(ArrayRef<int64_t> shape, Type element) {
  return shape.empty() ? element : RankedTensorType::get(shape, element);
}

Type getMaskType(Type type) { return withElement(type, IntegerType::get(type.getContext(), 1)); }

Type getHeldType(Type type) {
  auto shared = dyn_cast<SharedType>(type);
  return shared ? shared.getTile() : type;
}

Type getPointeeType(Type pointers) {
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(pointers));
  // The parser asks before the verifier has refused other types.
  return pointer ? withElement(pointers, pointer.getPointee()) : pointers;
}

unsigned getElementBits(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64;
}

std::optional<Layout> getLayout(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto layout = tensor ? dyn_cast_if_present<LayoutAttr>(tensor.getEncoding()) : nullptr;
  if (!layout)
    return std::nullopt;
  return Layout{BitMap(layout.getRegisters()), BitMap(layout.getThreads())};
}

int64_t getExchangedBytes(Type from, Type to) {
  const std::optional<Layout> source = getLayout(from), result = getLayout(to);
  if (!source || !result || source->isNear(*result))
    return 0;
  return int64_t{getElementBytes(to)} << getIndexBits(to);
}

Type withLayout(Type type, const Layout &layout) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type;
  return tensor.cloneWithEncoding(
      LayoutAttr::get(type.getContext(), layout.registers, layout.threads));
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int8_t> registers, ArrayRef<int8_t> threads) {
  if (threads.size() > maxThreadBits)
    return emitError() << "a program has at most " << (1 << maxThreadBits) << " threads";
  if (llvm::is_contained(registers, noBit))
    return emitError() << "each register bit must name an index bit";
  BitMap named(registers);
  llvm::copy_if(threads, std::back_inserter(named), [](int8_t bit) { return bit != noBit; });
  llvm::sort(named);
  if (named != identityBits(named.size()) || named.size() > maxIndexBits)
    return emitError() << "a layout must name each index bit once";
  return success();
}

static ParseResult parseBits(AsmParser &parser, StringRef keyword, BitMap &bits) {
  return failure(parser.parseKeyword(keyword) || parser.parseEqual() ||
                 parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
                   return parser.parseInteger(bits.emplace_back());
                 }));
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  BitMap registers, threads, warps;
  if (parser.parseLess() || parseBits(parser, "register", registers) || parser.parseComma() ||
      parseBits(parser, "lane", threads) || parser.parseComma() ||
      parseBits(parser, "warp", warps) || parser.parseGreater())
    return {};
  if (threads.size() > laneBits || (threads.size() < laneBits && !warps.empty())) {
    parser.emitError(loc, "a warp has 5 lane bits; fewer are allowed only without warp bits");
    return {};
  }
  threads.append(warps);
  return parser.getChecked<LayoutAttr>(loc, parser.getContext(), ArrayRef(registers),
                                       ArrayRef(threads));
}

void LayoutAttr::print(AsmPrinter &printer) const {
  auto printBits = [&](StringRef prefix, ArrayRef<int8_t> bits) {
    printer << prefix << " = [";
    llvm::interleaveComma(bits, printer, [&](int8_t bit) { printer << int{bit}; });
    printer << "]";
  };
  ArrayRef<int8_t> lanes = getThreads().take_front(laneBits);
  printBits("<register", getRegisters());
  printBits(", lane", lanes);
  printBits(", warp", getThreads().drop_front(lanes.size()));
  printer << ">";
}

} // namespace tile::ir
