// Random kernels, each with an element-by-element evaluation that shares nothing with the compiler.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace tile::test {

using Shape = std::array<int64_t, 3>;

/// Values of i32. A dimension of 1 broadcasts.
struct Tile {
  Shape shape = {1, 1, 1};
  std::vector<int32_t> values;

  int32_t at(const Shape &index) const;
  static Tile make(const Shape &shape, const std::function<int32_t(const Shape &)> &element);
};

struct State {
  int32_t program = 0;
  std::map<std::string, Tile> variables;
  std::vector<int32_t> input, output;
  /// Whether any arithmetic has overflowed, so that 64-bit offsets might give another result.
  bool hasWrapped = false;
  /// One more than the last element of the input that has been read.
  int32_t inputReach = 0;
};

struct Expr {
  std::string text;
  std::function<Tile(State &)> evaluate;
};

/// The kernel is `random(input, output, a, b, n)`, where `a`, `b` and `n` are integers.
class RandomKernel {
public:
  static constexpr int32_t inputSize = 3000;
  /// Each program owns this many elements of the output for each element of its tiles.
  static constexpr int32_t outputSlots = 8;

  RandomKernel(uint32_t seed, unsigned maxBits);

  int32_t pick(int32_t low, int32_t high) {
    return low + static_cast<int32_t>(random() % static_cast<uint32_t>(high - low + 1));
  }
  template <typename T> T pick(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  }

  /// Arithmetic on the indices and the scalar arguments, broadcast to the whole shape.
  Expr makeWholeIndex(int depth);
  /// Adds statements that load, compute and store. Stored values wrap to `outputBits`.
  void addStatements(int count, unsigned outputBits);
  std::string source(const std::string &lastStatement = "pass") const;
  void evaluate(State &state) const;

  int32_t size() const { return static_cast<int32_t>(shape[0] * shape[1] * shape[2]); }

private:
  struct Statement {
    std::string text;
    std::function<void(State &)> run;
  };

  Expr makeScalar();
  Expr makeAxis(unsigned axis) const;
  Expr makeFlatIndex(bool isPermuted);
  Expr makeIndex(int depth);
  Expr makeMask(int depth);
  Expr makeData(int depth);
  Expr makeLoad();
  Expr makeCollective(const Expr &input);
  Expr makeOutputIndex();
  Expr combine(const Expr &left, const Expr &right);
  Expr toWhole(const Expr &expr) const;
  Statement makeStatement(int depth);
  Statement makeStore();
  std::string spell(const Shape &dimensions) const;

  std::mt19937 random;
  unsigned rank;
  /// The dimensions that the kernel has are the last `rank`.
  Shape shape = {1, 1, 1};
  unsigned storedBits = 32;
  std::vector<Statement> statements;
};

} // namespace tile::test
