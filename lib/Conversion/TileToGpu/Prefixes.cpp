#include "TileToGpu/Prefixes.h"

namespace tile::ir {
namespace {

struct Prefix {
  Prefix(Builder &b, Value address, Value bytes, Value packed)
      : words(splitVector(b, packed)), wordBytes(getElementBytes(packed.getType())),
        restBytes(b.bitAnd(bytes, wordBytes - 1)), wholeBytes(b.sub(bytes, restBytes)),
        restAddress(b.add(address, b.resize(wholeBytes, 64, false))) {}

  SmallVector<Value> words;
  int64_t wordBytes;
  Value restBytes, wholeBytes, restAddress;
};

Value exceeds(Builder &b, Value bytes, int64_t offset) {
  return b.compare(Builder::Predicate::sgt, bytes, offset);
}

} // namespace

Value loadPrefix(Builder &b, Value address, Value bytes, Value packed, unsigned elementBytes,
                 function_ref<Value(Value, Value, Value)> load) {
  Prefix prefix(b, address, bytes, packed);
  int64_t offset = 0;
  for (Value &word : llvm::drop_end(prefix.words)) {
    word = load(b.add(address, offset), exceeds(b, prefix.wholeBytes, offset), word);
    offset += prefix.wordBytes;
  }
  if (elementBytes == prefix.wordBytes)
    return joinScalars(b, prefix.words);

  const unsigned wordBits = 8 * prefix.wordBytes;
  Value rest = b.zero(b.getIntegerType(wordBits));
  for (offset = 0; offset + elementBytes < prefix.wordBytes; offset += elementBytes) {
    const Value element =
        load(b.add(prefix.restAddress, offset), exceeds(b, prefix.restBytes, offset),
             b.zero(b.getIntegerType(8 * elementBytes)));
    rest = b.bitOr(b.shift(b.resize(element, wordBits, false), static_cast<int>(8 * offset)), rest);
  }
  const Value kept = b.make<arith::ShLIOp>(b.integer(rest.getType(), -1),
                                           b.resize(b.mul(prefix.restBytes, 8), wordBits, false));
  for (auto [i, word] : llvm::enumerate(prefix.words))
    word = b.select(b.equal(prefix.wholeBytes, static_cast<int64_t>(i) * prefix.wordBytes),
                    b.bitOr(b.bitAnd(word, kept), rest), word);
  return joinScalars(b, prefix.words);
}

void storePrefix(Builder &b, Value address, Value bytes, Value packed, unsigned elementBytes,
                 function_ref<void(Value, Value, Value)> store) {
  const Prefix prefix(b, address, bytes, packed);
  Value cut = prefix.words.front();
  for (size_t i = 0; i + 1 < prefix.words.size(); ++i) {
    const int64_t offset = static_cast<int64_t>(i) * prefix.wordBytes;
    const Value isWhole = exceeds(b, prefix.wholeBytes, offset);
    store(b.add(address, offset), prefix.words[i], isWhole);
    cut = b.select(isWhole, prefix.words[i + 1], cut);
  }
  for (int64_t offset = 0; offset + elementBytes < prefix.wordBytes; offset += elementBytes)
    store(b.add(prefix.restAddress, offset),
          b.resize(b.shift(cut, static_cast<int>(-8 * offset)), 8 * elementBytes, false),
          exceeds(b, prefix.restBytes, offset));
}

} // namespace tile::ir
