// The operators on random shapes, strides, types and numbers, against a plain loop.
// bench/compare.py does the same against PyTorch. `--gtest_shuffle --gtest_repeat=N` explores other
// cases.
#include "Devices.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

namespace tile::test {
namespace {

using enum DType;
/// Holds every value of every type exactly.
using Number = std::complex<long double>;

constexpr std::array<ElementType, 12> types = {Bool, U8,   I8,  I16, I32,       I64,
                                               F16,  BF16, F32, F64, complex64, complex128};

int kindOf(ElementType type) {
  return type.isComplex ? 3 : isFloat(type.part) ? 2 : type.part == Bool ? 0 : 1;
}

/// The first of `types` that can stand for both.
ElementType promote(ElementType a, ElementType b) {
  auto covers = [](ElementType wide, ElementType one) {
    if (wide == one || kindOf(wide) < kindOf(one))
      return wide == one;
    if (kindOf(wide) > kindOf(one))
      return kindOf(one) < 2 || bitsOf(wide.part) >= bitsOf(one.part);
    return bitsOf(wide.part) > bitsOf(one.part);
  };
  return *std::ranges::find_if(types, [&](ElementType t) { return covers(t, a) && covers(t, b); });
}

template <typename T> long double load(const std::byte *from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

long double decode(DType dtype, const std::byte *from) {
  switch (dtype) {
  case Bool:
  case U8:
    return load<uint8_t>(from);
  case I8:
    return load<int8_t>(from);
  case I16:
    return load<int16_t>(from);
  case I32:
    return load<int32_t>(from);
  case I64:
    return load<int64_t>(from);
  case F16:
    return load<_Float16>(from);
  case BF16:
    return std::bit_cast<float>(static_cast<uint32_t>(load<uint16_t>(from)) << 16);
  default:
    return dtype == F32 ? load<float>(from) : load<double>(from);
  }
}

uint64_t encode(DType dtype, long double value) {
  const auto single = std::bit_cast<uint32_t>(static_cast<float>(value));
  switch (dtype) {
  case Bool:
    return value != 0;
  case F16:
    return std::bit_cast<uint16_t>(static_cast<_Float16>(static_cast<float>(value)));
  case BF16:
    return (single + 0x7fff + (single >> 16 & 1)) >> 16;
  case F32:
    return single;
  case F64:
    return std::bit_cast<uint64_t>(static_cast<double>(value));
  default:
    return static_cast<uint64_t>(static_cast<int64_t>(value));
  }
}

Number round(Number value, DType dtype) {
  auto one = [&](long double part) {
    return decode(dtype, std::bit_cast<std::array<std::byte, 8>>(encode(dtype, part)).data());
  };
  return {one(value.real()), one(value.imag())};
}

std::vector<Number> readAll(const Tensor &tensor) {
  const ElementType type = tensor.dtype();
  std::vector<std::byte> bytes(tensor.size() * type.bytes());
  tensor.read(bytes);
  std::vector<Number> values;
  for (size_t at = 0; at < bytes.size(); at += type.bytes())
    values.emplace_back(decode(type.part, &bytes[at]),
                        type.isComplex ? decode(type.part, &bytes[at + sizeOf(type.part)]) : 0);
  return values;
}

/// An operand as the reference sees it, broadcast to the result.
struct Input {
  Operand operand;
  ElementType type;
  /// 0 for a number, 1 for a 0-d tensor, 2 for the rest.
  int strength;
  bool keepsDigits;
  std::vector<Number> values;
};

ElementType resultType(const Input &a, const Input &b) {
  const auto &[weak, strong] =
      std::minmax(a, b, [](const Input &x, const Input &y) { return x.strength < y.strength; });
  if (a.strength == b.strength)
    return promote(a.type, b.type);
  if (kindOf(weak.type) <= kindOf(strong.type))
    return strong.type;
  return kindOf(strong.type) == 2
             ? ElementType(strong.type.part == BF16 ? F32 : strong.type.part, true)
             : weak.type;
}

/// `form` draws what a kernel is compiled for, and `sizes` what it is not, so that each compile
/// serves several calls.
class RandomCall {
public:
  RandomCall(Device device, uint32_t seed, uint32_t repeat)
      : device(device), form(seed), sizes(seed * 16 + repeat) {
    const size_t rank = pick(6);
    const int64_t most = rank < 2 ? 3000 : rank == 2 ? 90 : rank == 3 ? 20 : 7;
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t size = 2 + static_cast<int64_t>(sizes() % most), kind = pick(40);
      shape.push_back(kind == 0 ? 0 : kind < 5 ? 1 : kind < 14 ? cdiv(size, 16) * 16 : size | 1);
    }
  }

  void check() {
    const int64_t op = pick(5);
    const bool isInPlace = op == 0, multiplies = op == 1, fixes = op == 2;
    const ElementType first = types[pick(fixes ? 10 : types.size())];
    const Input a =
        isInPlace || fixes ? makeInput(makeView(first, shape, true)) : makeInput(first, 1);
    const Input b = fixes ? a : makeInput(pick(2) ? first : types[pick(types.size())], pick(4));
    const ElementType type = resultType(a, b);
    const auto [alpha, factor] =
        multiplies || fixes || pick(2)
            ? std::pair(Operand(1), Number(1))
            : makeNumber(std::max(std::min<int>(pick(4), kindOf(type)), 1));
    if (isInPlace && kindOf(type) > kindOf(first)) {
      EXPECT_THROW(addInPlace(*a.operand.tensor(), b.operand, alpha), Error);
      return;
    }

    const Tensor out = isInPlace ? *a.operand.tensor()
                       : pick(3) ? Tensor()
                                 : makeView(type, shape, true);
    const std::vector<Number> before = out ? readAll(out.storage()) : std::vector<Number>();
    const Tensor result = isInPlace    ? addInPlace(out, b.operand, alpha)
                          : multiplies ? multiply(a.operand, b.operand, {out})
                          : fixes      ? fix(a.operand, {out})
                                       : add(a.operand, b.operand, alpha, {out});
    ASSERT_EQ(toString(result.dtype()), toString(isInPlace ? first : type));
    ASSERT_EQ(result.shape(), shape);

    const DType wide = isNarrowFloat(type.part) ? F32 : type.part;
    const std::vector<Number> got = readAll(result);
    for (size_t i = 0; i < got.size(); ++i) {
      const Number x = round(a.values[i], a.keepsDigits ? wide : type.part),
                   y = round(b.values[i], b.keepsDigits ? wide : type.part),
                   scale = round(factor, wide);
      const Number exact = fixes ? std::trunc(x.real()) : multiplies ? x * y : x + scale * y;
      const Number wanted = round(round(round(exact, wide), type.part), result.dtype().part);
      // A complex product rounds its terms, and a long double cannot hold a product of doubles.
      const bool isExact = wide == F64 ? !multiplies && factor == Number(1)
                                       : !type.isComplex || (!multiplies && !alpha.complex());
      const DType coarsest =
          bitsOf(result.dtype().part) < bitsOf(type.part) ? result.dtype().part : type.part;
      const long double ulp = coarsest == F64 ? 0x1p-52 : coarsest == F32 ? 0x1p-23 : 0x1p-7;
      ASSERT_LE(std::abs(got[i] - wanted),
                isExact ? 0
                        : 2 * ulp * (std::abs(x) + 1) * (std::abs(y) + 1) * (std::abs(scale) + 1))
          << "element " << i << " of operator " << op << " on " << x << " and " << y << " is "
          << got[i] << ", not " << wanted;
    }
    if (out)
      expectRestUnchanged(out, before);
  }

private:
  int64_t pick(size_t count) { return static_cast<int64_t>(form() % count); }
  long double makeValue(bool isWhole) {
    const auto value = static_cast<long double>(static_cast<int64_t>(sizes() % 2000001) - 1000000);
    return isWhole ? std::trunc(value / 8000) : value / 77777;
  }

  std::pair<Operand, Number> makeNumber(int kind) {
    const auto real = static_cast<double>(makeValue(kind < 2)),
               imaginary = static_cast<double>(makeValue(false));
    if (kind == 3)
      return {std::complex(real, imaginary), {real, imaginary}};
    if (kind == 0)
      return {real > 0, real > 0};
    return {kind == 1 ? Operand(static_cast<int64_t>(real)) : Operand(real), real};
  }

  /// A permuted, sliced and reversed view of a larger tensor. An input may also repeat elements.
  Tensor makeView(ElementType type, const Dims &wanted, bool isOutput,
                  std::optional<Device> home = {}) {
    const size_t rank = wanted.size();
    const bool isDense = pick(2);
    Dims order(rank), steps(rank, 1), skipped(rank), whole(rank);
    std::iota(order.begin(), order.end(), 0);
    for (size_t axis = pick(2) ? rank : 0; axis > 1; --axis)
      std::swap(order[axis - 1], order[pick(axis)]);
    for (size_t axis = 0; axis < rank; ++axis) {
      if (!isDense && pick(2)) {
        steps[axis] = std::array{1, 1, 2, -1, -2, isOutput ? 3 : 0}[pick(6)];
        skipped[axis] = std::array{0, 1, 8}[pick(axis + 2 < rank ? 2 : 3)];
      }
      whole[order[axis]] =
          wanted[axis] * std::max<int64_t>(std::abs(steps[axis]), 1) + skipped[axis];
    }

    const Tensor base = Tensor::empty(home.value_or(device), type, whole);
    std::vector<std::byte> bytes(base.size() * type.bytes());
    for (size_t at = 0; at < bytes.size(); at += sizeOf(type.part)) {
      const long double value = makeValue(!isFloat(type.part));
      const uint64_t bits = encode(type.part, type.part == Bool ? value > 0 : value);
      std::memcpy(&bytes[at], &bits, sizeOf(type.part));
    }
    base.write(bytes);
    Tensor view = base.permute(order);
    for (size_t axis = 0; axis < rank; ++axis)
      view = view.slice(axis, steps[axis] < 0 ? view.shape()[axis] - 1 : skipped[axis],
                        wanted[axis], steps[axis]);
    return view;
  }

  Input makeInput(const Tensor &tensor) const {
    Dims strides(shape.size() - tensor.rank());
    for (size_t axis = 0; axis < tensor.rank(); ++axis)
      strides.push_back(tensor.shape()[axis] == 1 ? 0 : tensor.strides()[axis]);
    return {tensor, tensor.dtype(), tensor.rank() ? 2 : 1,
            tensor.rank() == 0 && tensor.device() == Device::cpu(),
            readAll(tensor.view(shape, strides, tensor.offset()))};
  }

  /// A number, a tensor of the whole shape, or one that is broadcast to it.
  Input makeInput(ElementType type, int64_t kind) {
    if (kind == 0) {
      const auto [operand, value] = makeNumber(kindOf(type));
      const int64_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
      return {operand, std::array<ElementType, 4>{Bool, I64, F32, complex64}[kindOf(type)], 0, true,
              std::vector(size, value)};
    }
    Dims own(shape.begin() + (kind == 1 ? 0 : pick(shape.size() + 1)), shape.end());
    for (int64_t &size : own)
      size = kind == 1 || pick(3) ? size : 1;
    return makeInput(
        makeView(type, own, false, own.empty() && kind != 1 && pick(2) ? Device::cpu() : device));
  }

  static void expectRestUnchanged(const Tensor &out, std::vector<Number> before) {
    std::vector<int64_t> positions(before.size());
    std::iota(positions.begin(), positions.end(), 0);
    const std::vector<Number> after = readAll(out.storage());
    for (int64_t written :
         Tensor(Buffer::from(Device::cpu(), positions), out.shape(), out.strides(), out.offset())
             .toVector<int64_t>())
      before[written] = after[written];
    EXPECT_TRUE(before == after) << "an element outside the output has changed";
  }

  Device device;
  std::mt19937 form, sizes;
  Dims shape;
};

class RandomTensors : public OnDevice {
protected:
  void checkCalls(uint32_t part) {
    constexpr uint32_t forms = 128, repeats = 4;
    const uint32_t first =
        part * forms +
        1000 * (GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0);
    for (uint32_t seed = first; seed < first + forms; ++seed)
      for (uint32_t repeat = 0; repeat < repeats && !HasFailure(); ++repeat) {
        SCOPED_TRACE(testing::Message() << "call " << seed << "." << repeat);
        RandomCall(device, seed, repeat).check();
      }
  }
};

// In parts, which can run side by side.
TEST_P(RandomTensors, MatchAPlainLoop0) { checkCalls(0); }
TEST_P(RandomTensors, MatchAPlainLoop1) { checkCalls(1); }
TEST_P(RandomTensors, MatchAPlainLoop2) { checkCalls(2); }
TEST_P(RandomTensors, MatchAPlainLoop3) { checkCalls(3); }

TILE_ON_ALL_DEVICES(RandomTensors);

} // namespace
} // namespace tile::test
