// Changing bytes seldom gets past a parser, so most changes here are to whole words and lines.
#include "tile/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <random>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t maxSize);

extern "C" TILE_API size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t maxSize,
                                                   unsigned seed) {
  // NOLINTEND(readability-identifier-naming)
  std::minstd_rand random(seed);
  const unsigned way = random() % 8;
  if (way < 2 || size == 0)
    return LLVMFuzzerMutate(data, size, maxSize);

  const llvm::StringRef text(data, size);
  const bool byLine = way == 2;
  auto pick = [&] {
    auto isInside = [&](char c) { return byLine ? c != '\n' : llvm::isAlnum(c) || c == '_'; };
    const llvm::StringRef rest = text.drop_front(random() % size).drop_until(isInside);
    const char *begin = rest.begin();
    while (begin != data && isInside(begin[-1]))
      --begin;
    return llvm::StringRef(begin, rest.drop_while(isInside).begin() - begin);
  };
  // Words from earlier inputs bring in the rest of the language.
  static std::vector<std::string> seen = {"0",    "1",          "2",          "3",    "-1",
                                          "32",   "64",         "256",        "4096", "None",
                                          "True", "2147483647", "2147483648", "1e39", "1048576"};
  constexpr size_t special = 15, mostSeen = 4096;
  const llvm::StringRef target = pick();
  std::string source = pick().str();
  if (seen.size() == mostSeen)
    seen.resize(special);
  if (!byLine)
    seen.push_back(source);
  if (!byLine && !target.empty() && llvm::isDigit(target.front()))
    source = seen[random() % special];
  else if (way > 5)
    source = seen[random() % seen.size()];
  else if (byLine && random() % 2)
    source += "\n" + target.str();
  return text.str().replace(target.begin() - data, target.size(), source).copy(data, maxSize);
}
