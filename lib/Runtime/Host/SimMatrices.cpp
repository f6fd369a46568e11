// The tensor-core instructions, written from the PTX manual and not from the compiler's layouts, so
// that the two check each other. A lane is `4 * group + member` there.
#include "Simulator.h"

#include <cmath>
#include <cstring>

namespace tile::host {
namespace {

constexpr uint32_t depthBytes = 32;
/// One row of `a` or column of `b`. A float holds every factor exactly.
using Line = std::array<float, depthBytes>;

float decodeFloat(uint32_t bits, int exponentBits, int mantissaBits, bool hasInfinity) {
  const int top = (1 << exponentBits) - 1, one = 1 << mantissaBits,
            exponent = static_cast<int>(bits >> mantissaBits) & top,
            mantissa = static_cast<int>(bits) & (one - 1);
  float value = std::ldexp(static_cast<float>(exponent ? mantissa + one : mantissa),
                           std::max(exponent, 1) - top / 2 - mantissaBits);
  if (exponent == top && (hasInfinity || mantissa == one - 1))
    value = mantissa ? NAN : INFINITY;
  return bits >> (exponentBits + mantissaBits) & 1 ? -value : value;
}

float decode(DType type, const void *element) {
  uint32_t bits = 0;
  std::memcpy(&bits, element, sizeOf(type));
  switch (type) {
  case DType::I8:
    return static_cast<int8_t>(bits);
  case DType::F8E4M3:
    return decodeFloat(bits, 4, 3, false);
  case DType::F8E5M2:
    return decodeFloat(bits, 5, 2, true);
  case DType::F16:
    return decodeFloat(bits, 5, 10, true);
  case DType::BF16:
    return std::bit_cast<float>(bits << 16);
  default:
    return std::bit_cast<float>(bits & ~0x1fffU);
  }
}

/// The four lanes of a group hold the first half of a line in one word, and the second in another.
Line gatherLine(const Simulation::Lanes &lanes, uint32_t group, uint32_t low, uint32_t high,
                DType type) {
  std::array<uint32_t, depthBytes / 4> words{};
  for (uint32_t member = 0; member < 4; ++member) {
    words[member] = lanes[4 * group + member][low];
    words[member + 4] = lanes[4 * group + member][high];
  }
  Line line{};
  for (size_t k = 0; k < depthBytes / sizeOf(type); ++k)
    line[k] = decode(type, reinterpret_cast<const std::byte *>(words.data()) + k * sizeOf(type));
  return line;
}

uint64_t getSharedBase() {
  return std::bit_cast<uint64_t>(Simulation::current->registers().sharedMemory);
}

uint64_t swizzle(uint64_t offset, uint32_t width) { return offset ^ (offset >> 3 & (width - 16)); }

/// "Shared Memory Matrix Layout", for the three swizzled modes.
Line readLine(uint64_t descriptor, uint32_t outer, bool outerIsFast, DType type, uint32_t site) {
  auto field = [&](int first) { return static_cast<uint32_t>(descriptor >> first & 0x3fff) << 4; };
  const uint32_t leading = field(16), stride = field(32), width = 256 >> (descriptor >> 62),
                 bytes = sizeOf(type);
  const uint64_t base = getSharedBase();
  const uint32_t start = (field(0) - base) & 0x3ffff;
  Line line{};
  for (uint32_t k = 0; k < depthBytes / bytes; ++k) {
    uint32_t offset =
        start + (outerIsFast ? outer * bytes / width * leading + outer * bytes % width +
                                   k / 8 * stride + k % 8 * width
                             : outer / 8 * stride + outer % 8 * width + k * bytes);
    offset = swizzle(offset, width);
    Simulation::current->access(base + offset, bytes, Shared, site);
    line[k] = decode(type, std::bit_cast<const void *>(base + offset));
  }
  return line;
}

void accumulate(uint32_t &sum, const Line &row, const Line &column, DType type) {
  double products = 0;
  for (size_t k = 0; k < depthBytes / sizeOf(type); ++k)
    products += double{row[k]} * column[k];
  sum = type == DType::I8
            ? sum + static_cast<int32_t>(products)
            : std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<float>(sum) + products));
}

uint32_t getThread() { return Simulation::current->registers().threadId[0]; }

} // namespace

void simCopy(uint64_t target, uint64_t source, uint32_t bytes, uint32_t size, uint32_t site) {
  if (bytes)
    Simulation::current->access(source, bytes, 0, site, size);
  Simulation::current->access(target, size, Write | Shared, site);
  std::memset(std::bit_cast<void *>(target), 0, size);
  if (bytes)
    std::memcpy(std::bit_cast<void *>(target), std::bit_cast<const void *>(source), bytes);
}

void simCopyBox(uint64_t target, uint64_t mbarrier, const void *map, uint32_t x, uint32_t y,
                uint32_t low, uint32_t high, uint32_t site) {
  TensorMapShape shape{};
  std::memcpy(&shape, map, sizeof shape);
  const uint32_t width = shape.box[0], piece = 16;
  for (uint32_t row = 0; row < shape.box[1]; ++row)
    for (uint32_t column = 0; column < width; column += piece) {
      const bool isInside = x + column < shape.sizes[0] && y + row < shape.sizes[1] &&
                            low < shape.sizes[2] && high < shape.sizes[3];
      const uint64_t source = std::bit_cast<uint64_t>(Simulation::current->registers().tensorMaps) +
                              x + column + (y + row) * shape.strides[0] + low * shape.strides[1] +
                              high * shape.strides[2];
      simCopy(getSharedBase() + swizzle(target - getSharedBase() + row * width + column, width),
              source, isInside ? piece : 0, piece, site);
    }
  Simulation::current->mbarrier(SimMbarrierAction::Expect, mbarrier, -(width * shape.box[1]), site);
}

void simLoadMatrix(uint32_t *words, uint32_t count, uint32_t transposes, uint64_t address,
                   uint32_t site) {
  const uint32_t lane = getThread() % 32, group = lane / 4, member = lane % 4;
  std::array<uint32_t, 4> row{};
  if (lane < 8 * count) {
    Simulation::current->access(address, sizeof row, Shared, site);
    std::memcpy(row.data(), std::bit_cast<const void *>(address), sizeof row);
  }
  const Simulation::Lanes &rows = Simulation::current->gather(row, site);
  for (uint32_t matrix = 0; matrix < count; ++matrix) {
    auto half = [&](uint32_t i) {
      return rows[8 * matrix + 2 * member + i][group / 2] >> 16 * (group % 2) & 0xffff;
    };
    words[matrix] = transposes ? half(0) | half(1) << 16 : rows[8 * matrix + group][member];
  }
}

void simMma(uint32_t *words, uint32_t element, uint32_t site) {
  const auto type = static_cast<DType>(element);
  const uint32_t lane = getThread() % 32;
  const Simulation::Lanes &lanes = Simulation::current->gather({words, 6}, site);
  for (uint32_t i = 0; i < 4; ++i)
    accumulate(words[6 + i], gatherLine(lanes, lane / 4, i / 2, i / 2 + 2, type),
               gatherLine(lanes, lane % 4 * 2 + i % 2, 4, 5, type), type);
}

void simWgmma(uint32_t *words, uint32_t sums, uint32_t elementA, uint32_t elementB, uint64_t a,
              uint64_t b, uint32_t flags, uint32_t site) {
  const auto typeA = static_cast<DType>(elementA), typeB = static_cast<DType>(elementB);
  const uint32_t lane = getThread() % 32, warp = getThread() / 32 % 4;
  const Simulation::Lanes &lanes = Simulation::current->gather({words, 4}, site);
  std::array<Line, 2> rows{};
  for (uint32_t half = 0; half < 2; ++half)
    rows[half] = flags & TakesWords ? gatherLine(lanes, lane / 4, half, half + 2, typeA)
                                    : readLine(a, 16 * warp + 8 * half + lane / 4,
                                               flags & RowsAreFast, typeA, site);
  for (uint32_t block = 0; block < sums / 4; ++block)
    for (uint32_t i = 0; i < 2; ++i) {
      const Line column =
          readLine(b, 8 * block + lane % 4 * 2 + i, flags & ColumnsAreFast, typeB, site);
      for (uint32_t half = 0; half < 2; ++half)
        accumulate(words[4 + 4 * block + 2 * half + i], rows[half], column, typeA);
    }
}

} // namespace tile::host
