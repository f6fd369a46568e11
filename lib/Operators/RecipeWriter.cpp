#include "RecipeWriter.h"

namespace tile {

std::string RecipeWriter::spell() const {
  static constexpr std::array words = {
      "None,", "'real',", "'elementwise',", "'cross',", "f", "_pointwise.from_bits", "(", "),"};
  std::string text;
  unsigned parameters = 0, functions = 0;
  for (unsigned token : tokens) {
    const unsigned tag = token >> valueBits, value = token % (1 << valueBits);
    if (tag == NumberTag)
      text += std::to_string(value) + ",";
    else if (tag == DTypeTag)
      text += toString(Constant(static_cast<DType>(value))) + ",";
    else if (tag == WordTag)
      text += words[value] +
              (static_cast<Word>(value) == Word::Function ? std::to_string(functions++) + "," : "");
    else if (tag >= ParameterTag)
      text +=
          "p" + std::to_string(parameters++) + (value > 1 ? "*" + std::to_string(value) : "") + ",";
  }
  return text;
}

std::vector<Parameter> RecipeWriter::declare(bool hasWideIndex) const {
  std::vector<Parameter> parameters;
  for (unsigned token : tokens) {
    if (token >> valueBits < ParameterTag)
      continue;
    const unsigned kind = (token >> valueBits) - ParameterTag;
    parameters.push_back({.isConstexpr = kind == Constexpr, .specialize = kind == Value});
    if (kind == Index || kind == Bits)
      parameters.back().type = {kind == Index && !hasWideIndex ? DType::I32 : DType::I64};
  }
  return parameters;
}

} // namespace tile
