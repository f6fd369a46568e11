// Moving elements between threads: by a few shuffles, or through shared memory without bank
// conflicts on either side.
#include "TileToGpu/Program.h"

namespace tile::ir {
namespace {

constexpr unsigned bankBytes = 4, rowBytes = 128;

/// Where each element lies: its index bits in a new order, with some of the high ones XORed onto
/// those that choose the bank.
class Arrangement {
public:
  Arrangement(const Layout &writer, const Layout &reader, unsigned bytes) : bytes(bytes) {
    auto place = [&](ArrayRef<int8_t> bits, unsigned untilBytes = ~0U) {
      for (int8_t bit : bits)
        if (bit != noBit && !llvm::is_contained(order, bit) && bytes << order.size() < untilBytes)
          order.push_back(bit);
    };
    BitMap common = reader.registers;
    llvm::erase_if(common, [&](int8_t bit) {
      return !writer.registers.empty() && !llvm::is_contained(writer.registers, bit);
    });
    place(common, widestAccess);
    place(writer.registers, bankBytes);
    const unsigned firstBank =
        std::max<unsigned>(order.size(), llvm::Log2_32(std::max(bankBytes / bytes, 1U)));
    // The writer's lanes take the banks in turn, which no XOR of higher bits can spoil.
    place(writer.threads);
    place(writer.registers);

    const unsigned endBank = std::min<unsigned>(order.size(), llvm::Log2_32(rowBytes / bytes));
    const ArrayRef<int8_t> lanes =
        ArrayRef(reader.threads)
            .take_front(laneBits - llvm::Log2_32(std::max((bytes << firstBank) / bankBytes, 1U)));
    positions = invertBits(order, maxIndexBits);
    swizzle.assign(maxIndexBits, noBit);
    unsigned bank = firstBank;
    for (int8_t bit : lanes) {
      while (bank < endBank && llvm::is_contained(lanes, order[bank]))
        ++bank;
      if (bit != noBit && positions[bit] >= static_cast<int>(endBank) && bank < endBank)
        swizzle[bit] = static_cast<int8_t>(bank++);
    }
  }

  uint64_t size() const { return uint64_t{bytes} << order.size(); }

  /// Calls `access` with the elements and byte offset of each of a thread's accesses.
  void forEachAccess(Builder &b, Value thread, const Layout &layout,
                     function_ref<void(ArrayRef<uint32_t>, Value)> access) const {
    const ArrayRef<int8_t> vector =
        ArrayRef(order).take_front(llvm::Log2_32(widestAccess / bytes)).take_while([&](int8_t bit) {
          return llvm::is_contained(layout.registers, bit) &&
                 !(imageOf(swizzle) >> positions[bit] & 1);
        });
    const Value own = b.bitXor(b.mapIndex(thread, composeBits(layout.threads, positions)),
                               b.mapIndex(thread, composeBits(layout.threads, swizzle)));
    for (uint32_t first : getSubsets(imageOf(layout.registers) & ~imageOf(vector))) {
      const uint32_t position = mapIndex(first, positions) ^ mapIndex(first, swizzle),
                     mixed = position & imageOf(swizzle);
      const Value offset = b.add(b.resize(b.mul(b.bitXor(own, mixed), bytes), 64, false),
                                 int64_t{position - mixed} * bytes);
      access(llvm::map_to_vector(llvm::seq(1U << vector.size()),
                                 [&](uint32_t i) { return first | mapIndex(i, vector); }),
             offset);
    }
  }

private:
  unsigned bytes;
  /// The index bit at each position, the position of each index bit, and the one that it flips too.
  BitMap order, positions, swizzle;
};

Held throughMemory(Program &program, Builder &b, const Held &held, const Layout &from,
                   const Layout &to) {
  const SmallVector<Value, 2> &sample = held.begin()->second;
  SmallVector<std::pair<Arrangement, int64_t>, 1> areas;
  uint64_t total = 0;
  for (Value scalar : sample) {
    areas.emplace_back(Arrangement(from, to, getElementBytes(scalar.getType())), total);
    total += llvm::alignTo(areas.back().first.size(), widestAccess);
  }
  const Allocation memory = program.allocateTransient(b, total);

  const Value isWriter = program.isFirstCopy(b, from);
  for (size_t i = 0; i < areas.size(); ++i)
    areas[i].first.forEachAccess(
        b, program.thread, from, [&](ArrayRef<uint32_t> elements, Value offset) {
          const Value packed = pack(
              b, llvm::map_to_vector(elements, [&](uint32_t index) { return held.at(index)[i]; }));
          ThreadStoreOp::create(b, memory.space,
                                b.add(b.add(memory.address, areas[i].second), offset), packed,
                                isWriter, nullptr, nullptr);
        });
  program.synchronize(b);

  Held moved;
  for (size_t i = 0; i < areas.size(); ++i)
    areas[i].first.forEachAccess(
        b, program.thread, to, [&](ArrayRef<uint32_t> elements, Value offset) {
          const Type type = sample[i].getType();
          const Value unused = pack(b, SmallVector<Value>(elements.size(), b.zero(type)));
          const Value address = b.add(b.add(memory.address, areas[i].second), offset);
          const Value packed = ThreadLoadOp::create(b, unused.getType(), memory.space, address,
                                                    b.boolean(true), unused, nullptr, nullptr);
          for (auto [index, element] : llvm::zip(elements, unpack(b, packed, type)))
            moved[index].push_back(element);
        });
  return moved;
}

/// Trades one lane bit for a register bit: of each two words, a lane keeps one and swaps the other.
void trade(Program &program, Builder &b, Held &held, Layout &layout, unsigned lane, int8_t wanted,
           uint32_t staying) {
  const Type type = held.begin()->second.front().getType();
  const uint32_t from = 1U << wanted, to = 1U << layout.threads[lane];
  uint32_t inWord = 0;
  for (; staying && getElementBytes(type) << llvm::popcount(inWord) < 4; staying &= staying - 1)
    inWord |= staying & -staying;
  const SmallVector<uint32_t> elements = getSubsets(inWord);
  const Value isSet = b.compare(Builder::Predicate::ne, b.bitAnd(program.thread, 1 << lane), 0);
  Held traded;
  for (uint32_t first : getSubsets(imageOf(layout.registers) & ~inWord & ~from)) {
    Type packedType;
    auto getWord = [&](uint32_t start) {
      const Value packed = pack(
          b, llvm::map_to_vector(elements, [&](uint32_t i) { return held.at(start | i).front(); }));
      packedType = packed.getType();
      return splitVector(b, packed).front();
    };
    auto setWord = [&](uint32_t start, Value word) {
      for (auto [i, value] : llvm::zip(elements, unpack(b, reinterpret(b, word, packedType), type)))
        traded[start | i] = {value};
    };
    const Value low = getWord(first), high = getWord(first | from),
                other = program.shuffle(b, ShuffleMode::Xor, b.select(isSet, low, high),
                                        b.i32(1 << lane));
    setWord(first, b.select(isSet, other, low));
    setWord(first | to, b.select(isSet, high, other));
  }
  std::swap(layout.threads[lane], *llvm::find(layout.registers, wanted));
  held = std::move(traded);
}

} // namespace

Held exchange(Program &program, Builder &b, const Held &held, const Layout &from,
              const Layout &to) {
  if (!from.isNear(to))
    return throughMemory(program, b, held, from, to);
  // Registers are named by their index, so their order does not matter.
  Held moved = held;
  Layout layout = from;
  for (auto [lane, wanted] : llvm::enumerate(to.threads))
    if (layout.threads[lane] != wanted)
      trade(program, b, moved, layout, lane, wanted,
            imageOf(from.registers) & imageOf(to.registers));
  return moved;
}

Layout gatherFromWarps(const Layout &layout, uint32_t bits) {
  constexpr size_t fewRegisterBits = 3;
  Layout gathered = layout;
  const bool areFew = llvm::popcount(bits) + layout.registers.size() <= fewRegisterBits;
  for (size_t warp = laneBits; warp < layout.threads.size(); ++warp) {
    if (!(mapIndex(1U << warp, layout.threads) & bits))
      continue;
    const int8_t bit = std::exchange(gathered.threads[warp], noBit);
    if (int8_t *idle = llvm::find(gathered.threads, noBit);
        !areFew && idle < gathered.threads.begin() + laneBits)
      *idle = bit;
    else
      gathered.registers.push_back(bit);
  }
  return gathered;
}

Held shareWithCopies(Program &program, Builder &b, Held held, const Layout &layout) {
  if (layout.copyBits() >> laneBits)
    return throughMemory(program, b, held, layout, layout);
  if (!layout.copyBits())
    return held;
  const Value first = b.bitAnd(program.thread, ~layout.copyBits() & ((1 << laneBits) - 1));
  for (uint32_t index : Program::getRegisters(layout))
    for (Value &scalar : held[index])
      scalar = program.shuffle(b, ShuffleMode::Index, scalar, first);
  return held;
}

} // namespace tile::ir
