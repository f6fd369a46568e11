#include "RandomKernel.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace tile::test {
namespace {

using Binary = std::function<int64_t(int64_t, int64_t)>;
constexpr std::array variableNames = {"u", "v", "w"};

int32_t wrap(int64_t value, unsigned bits = 32) {
  return static_cast<int32_t>(static_cast<int64_t>(static_cast<uint64_t>(value) << (64 - bits)) >>
                              (64 - bits));
}

Expr variable(const std::string &name) {
  return {name, [name](State &state) { return state.variables.at(name); }};
}

Expr constant(int32_t value) {
  return {"tl.full((), " + std::to_string(value) + ", tl.int32)",
          [value](State &) { return Tile{{1, 1, 1}, {value}}; }};
}

Expr apply(std::string text, const Expr &left, const Expr &right, const Binary &operation) {
  return {std::move(text), [=](State &state) {
            const Tile a = left.evaluate(state), b = right.evaluate(state);
            Shape shape{};
            std::ranges::transform(a.shape, b.shape, shape.begin(), std::ranges::max);
            return Tile::make(shape, [&](const Shape &i) {
              const int64_t exact = operation(a.at(i), b.at(i));
              state.hasWrapped |= exact != wrap(exact);
              return wrap(exact);
            });
          }};
}

Expr infix(const Expr &left, const std::string &symbol, const Expr &right) {
  static const std::map<std::string, Binary> operations = {
      {"+", std::plus()},
      {"-", std::minus()},
      {"*", std::multiplies()},
      {"&", std::bit_and()},
      {"|", std::bit_or()},
      {"^", std::bit_xor()},
      {"<", std::less()},
      {"<=", std::less_equal()},
      {">", std::greater()},
      {">=", std::greater_equal()},
      {"==", std::equal_to()},
      {"!=", std::not_equal_to()},
      {"//", [](int64_t a, int64_t b) { return b == 0 ? 0 : a / b; }},
      {"%", [](int64_t a, int64_t b) { return b == 0 ? a : a % b; }},
      {"<<", [](int64_t a, int64_t b) { return b < 0 || b > 31 ? 0 : a << b; }},
      {">>", [](int64_t a, int64_t b) { return a >> (b < 0 || b > 31 ? 31 : b); }}};
  return apply("(" + left.text + " " + symbol + " " + right.text + ")", left, right,
               operations.at(symbol));
}

Expr where(const Expr &mask, const Expr &yes, const Expr &no) {
  return apply(
      "tl.where(" + mask.text + ", " + yes.text + ", " + no.text + ")",
      apply("", mask, yes, std::multiplies()),
      apply("", mask, no, [](int64_t chosen, int64_t other) { return chosen ? 0 : other; }),
      std::plus());
}

Expr castThrough(const Expr &value, unsigned bits, bool isSigned) {
  return apply(value.text + ".to(tl." + (isSigned ? "int" : "uint") + std::to_string(bits) +
                   ").to(tl.int32)",
               value, value, [=](int64_t x, int64_t) {
                 return bits >= 32 ? x : isSigned ? wrap(x, bits) : x & ((1 << bits) - 1);
               });
}

/// `reduce` sees the elements on the axis up to and with the one at `i`, or all of them.
Expr alongAxis(std::string text, const Expr &input, unsigned axis, int direction,
               const std::function<int64_t(const std::vector<int32_t> &)> &reduce) {
  return {std::move(text), [=](State &state) {
            const Tile tile = input.evaluate(state);
            Shape shape = tile.shape;
            shape[axis] = direction == 0 ? 1 : shape[axis];
            return Tile::make(shape, [&](Shape i) {
              std::vector<int32_t> line;
              const int64_t last = direction == 0 ? tile.shape[axis] - 1 : i[axis],
                            step = direction < 0 ? -1 : 1;
              for (i[axis] = direction < 0 ? tile.shape[axis] - 1 : 0; i[axis] != last + step;
                   i[axis] += step)
                line.push_back(tile.at(i));
              return wrap(reduce(line));
            });
          }};
}

int64_t sumOf(const std::vector<int32_t> &line) {
  return std::accumulate(line.begin(), line.end(), int64_t{0});
}

std::string indent(const std::string &text) {
  std::string result = "    ";
  for (const char c : text)
    result += c == '\n' ? "\n    " : std::string(1, c);
  return result;
}

} // namespace

int32_t Tile::at(const Shape &index) const {
  return values[(index[0] % shape[0] * shape[1] + index[1] % shape[1]) * shape[2] +
                index[2] % shape[2]];
}

Tile Tile::make(const Shape &shape, const std::function<int32_t(const Shape &)> &element) {
  Tile tile{shape};
  for (int64_t i = 0; i < shape[0] * shape[1] * shape[2]; ++i)
    tile.values.push_back(
        element({i / (shape[1] * shape[2]), i / shape[2] % shape[1], i % shape[2]}));
  return tile;
}

RandomKernel::RandomKernel(uint32_t seed, unsigned maxBits)
    : random(seed), rank(pick({1, 1, 2, 2, 3})) {
  for (int bit = pick(0, static_cast<int32_t>(maxBits)); bit > 0; --bit)
    shape[pick(3 - static_cast<int32_t>(rank), 2)] *= 2;
}

std::string RandomKernel::spell(const Shape &dimensions) const {
  std::string text = "(";
  for (unsigned axis = 3 - rank; axis < 3; ++axis)
    text += std::to_string(dimensions[axis]) + ", ";
  return text + ")";
}

Expr RandomKernel::toWhole(const Expr &expr) const {
  return {"tl.broadcast_to(" + expr.text + ", " + spell(shape) + ")",
          [expr, shape = shape](State &state) {
            const Tile tile = expr.evaluate(state);
            return Tile::make(shape, [&](const Shape &i) { return tile.at(i); });
          }};
}

Expr RandomKernel::makeScalar() {
  switch (pick(0, 5)) {
  case 0:
    return infix(
        {"tl.program_id(0)", [](State &state) { return Tile{{1, 1, 1}, {state.program}}; }}, "*",
        constant(pick({1, 16, size(), 77})));
  case 1:
  case 2:
    return variable(pick({"a", "b", "n"}));
  case 3:
    return constant(pick(
        {-64, -16, 4, 8, 16, 32, 48, 64, 7, 15, 31, 120, std::numeric_limits<int32_t>::max() - 5}));
  default:
    return constant(pick(-3, 5));
  }
}

Expr RandomKernel::makeAxis(unsigned axis) const {
  Shape own = {1, 1, 1};
  own[axis] = shape[axis];
  return {"tl.arange(0, " + std::to_string(own[axis]) + ").reshape(" + spell(own) + ")",
          [=](State &) {
            return Tile::make(own, [=](const Shape &i) { return static_cast<int32_t>(i[axis]); });
          }};
}

/// Numbers the elements from 0, with the axes in order or not.
Expr RandomKernel::makeFlatIndex(bool isPermuted) {
  Expr index = constant(0);
  const int32_t rotation = isPermuted ? pick(0, 2) : 0;
  for (unsigned i = 0; i < rank; ++i) {
    const unsigned axis = 3 - rank + (i + rotation) % rank;
    index =
        infix(infix(index, "*", constant(static_cast<int32_t>(shape[axis]))), "+", makeAxis(axis));
  }
  return index;
}

Expr RandomKernel::combine(const Expr &left, const Expr &right) {
  switch (pick(0, 9)) {
  case 0:
    return apply("tl.minimum(" + left.text + ", " + right.text + ")", left, right,
                 std::ranges::min);
  case 1:
    return castThrough(infix(left, "+", right), pick({8, 16, 64}), pick(0, 1) == 0);
  case 2:
    return where(makeMask(0), left, right);
  default:
    return infix(left,
                 pick({"+", "+", "+", "-", "-", "*", "//", "%", "%", "&", "|", "^", "<<", ">>"}),
                 right);
  }
}

Expr RandomKernel::makeIndex(int depth) {
  if (depth == 0)
    return pick(0, 1) ? makeAxis(pick(3 - static_cast<int32_t>(rank), 2))
                      : makeFlatIndex(pick(0, 3) == 0);
  const Expr left = makeIndex(depth - 1),
             right = pick(0, 3) ? makeScalar() : makeIndex(pick(0, depth - 1));
  return pick(0, 7) ? combine(left, right) : combine(right, left);
}

Expr RandomKernel::makeWholeIndex(int depth) { return toWhole(makeIndex(depth)); }

Expr RandomKernel::makeMask(int depth) {
  const Expr index = makeIndex(pick(0, depth)), bound = makeScalar();
  const std::string comparison = pick({"<", "<", "<=", ">", ">=", "==", "!="});
  Expr mask = pick(0, 3) ? infix(index, comparison, bound) : infix(bound, comparison, index);
  if (depth == 0 || pick(0, 2))
    return mask;
  const Expr other = makeMask(depth - 1);
  return infix(mask, pick({"&", "&", "|"}), other);
}

Expr RandomKernel::makeLoad() {
  const bool readsOutput = pick(0, 3) == 0;
  const Expr index = readsOutput
                         ? makeOutputIndex()
                         : infix(makeIndex(pick(0, 3)), "+", constant(pick({0, 0, 128, 131})));
  Expr mask = readsOutput ? infix(index, ">=", constant(0))
                          : infix(infix(index, ">=", constant(0)), "&",
                                  infix(index, "<", constant(inputSize)));
  if (pick(0, 1))
    mask = infix(mask, "&", makeMask(1));
  const int32_t other = pick(-9, 9);
  const Expr address = where(mask, index, constant(-1));
  return {"tl.load(" + std::string(readsOutput ? "output" : "input") + " + " + index.text + ", " +
              mask.text + ", " + std::to_string(other) + ").to(tl.int32)",
          [=](State &state) {
            Tile tile = address.evaluate(state);
            if (!readsOutput)
              state.inputReach = std::max(state.inputReach, std::ranges::max(tile.values) + 1);
            for (int32_t &value : tile.values)
              value = value < 0 ? other : (readsOutput ? state.output : state.input).at(value);
            return tile;
          }};
}

Expr RandomKernel::makeCollective(const Expr &input) {
  const auto axis = static_cast<unsigned>(pick(3 - static_cast<int32_t>(rank), 2));
  const std::string operands = input.text + ", " + std::to_string(axis - (3 - rank));
  // The reference scans in quadratic time.
  const int direction = pick({1, -1}), kinds = shape[axis] > 512 ? 4 : 6;
  const std::string reverse = direction < 0 ? ", reverse=True)" : ")";
  switch (pick(0, kinds)) {
  case 0:
    return alongAxis("tl.sum(" + operands + ", keep_dims=True)", input, axis, 0, sumOf);
  case 1:
    return alongAxis("tl.max(" + operands + ", keep_dims=True)", input, axis, 0, std::ranges::max);
  case 2:
    return alongAxis(
        "tl.argmin(" + operands + ", keep_dims=True)", input, axis, 0,
        [](const auto &line) { return std::ranges::min_element(line) - line.begin(); });
  case 3:
    return {"tl.trans(" + input.text + ".reshape(" + std::to_string(shape[0] * shape[1]) + ", " +
                std::to_string(shape[2]) + ")).reshape(" + spell(shape) + ")",
            [=, shape = shape](State &state) {
              const Tile tile = input.evaluate(state);
              int64_t next = 0;
              return Tile::make(shape, [&](const Shape &) {
                const int64_t i = next++, rows = shape[0] * shape[1];
                return tile.values[i % rows * shape[2] + i / rows];
              });
            }};
  case 4:
    return {"tl.flip(" + operands + ")", [=](State &state) {
              const Tile tile = input.evaluate(state);
              return Tile::make(tile.shape, [&](Shape i) {
                return i[axis] = tile.shape[axis] - 1 - i[axis], tile.at(i);
              });
            }};
  case 5:
    return alongAxis("tl.cumsum(" + operands + reverse, input, axis, direction, sumOf);
  default:
    return alongAxis("tl.associative_scan(" + operands + ", last_odd" + reverse, input, axis,
                     direction, [](const auto &line) {
                       return std::accumulate(line.begin() + 1, line.end(), line.front(),
                                              [](int32_t a, int32_t b) { return b & 1 ? b : a; });
                     });
  }
}

Expr RandomKernel::makeData(int depth) {
  if (depth == 0)
    return pick(0, 1)   ? makeLoad()
           : pick(0, 4) ? variable(variableNames[pick(0, 2)])
                        : makeIndex(1);
  const Expr left = makeData(depth - 1);
  if (pick(0, 2) == 0)
    return makeCollective(toWhole(left));
  const Expr right = makeData(pick(0, depth - 1));
  return pick(0, 1) ? infix(left, "+", right) : combine(left, right);
}

/// Distinct elements of the program's own part of the output, which other statements overlap.
Expr RandomKernel::makeOutputIndex() {
  Expr index = makeFlatIndex(pick(0, 2) == 0);
  if (pick(0, 4) == 0)
    index = infix(constant(size() - 1), "-", index);
  if (pick(0, 4) == 0)
    index = infix(infix(index, "+", constant(pick(0, 9))), "%", constant(size()));
  const int32_t start = pick(0, outputSlots - 2) * size() + (pick(0, 2) ? 0 : pick(0, size()));
  const Expr program = {"tl.program_id(0)",
                        [](State &state) { return Tile{{1, 1, 1}, {state.program}}; }};
  return infix(infix(infix(program, "*", constant(outputSlots * size())), "+", constant(start)),
               "+", index);
}

RandomKernel::Statement RandomKernel::makeStore() {
  const Expr index = makeOutputIndex(), value = makeData(pick(0, 2)),
             mask = pick(0, 1) ? makeMask(1) : infix(index, ">=", constant(0));
  const Expr addresses = toWhole(where(mask, index, constant(-1))), values = toWhole(value);
  return {"tl.store(output + " + index.text + ", " + value.text + ", " + mask.text + ")",
          [=, bits = storedBits](State &state) {
            const Tile from = values.evaluate(state), to = addresses.evaluate(state);
            for (size_t i = 0; i < to.values.size(); ++i)
              if (to.values[i] >= 0)
                state.output.at(to.values[i]) = wrap(from.values[i], std::min(bits, 32U));
          }};
}

RandomKernel::Statement RandomKernel::makeStatement(int depth) {
  const int kind = pick(0, depth > 0 ? 6 : 3);
  if (kind < 2)
    return makeStore();
  if (kind < 4) {
    const std::string name = variableNames[pick(0, 2)];
    const Expr value =
        toWhole(pick(0, 2) ? makeData(pick(0, 2)) : infix(variable(name), "+", makeScalar()));
    return {name + " = " + value.text,
            [=](State &state) { state.variables[name] = value.evaluate(state); }};
  }
  const Statement first = makeStatement(depth - 1), second = makeStatement(depth - 1);
  const Expr count = infix(makeScalar(), "&", constant(3));
  if (kind == 4)
    return {
        "if " + count.text + " > 1:\n" + indent(first.text) + "\nelse:\n" + indent(second.text),
        [=](State &state) { (count.evaluate(state).values[0] > 1 ? first : second).run(state); }};
  const std::string trip = "trip" + std::to_string(depth),
                    body = "\n" + indent(first.text + "\n" + second.text);
  return {kind == 5 ? "for _ in range(" + count.text + "):" + body
                    : trip + " = 0\nwhile " + trip + " < " + count.text + ":" + body + "\n    " +
                          trip + " += 1",
          [=](State &state) {
            for (int32_t left = count.evaluate(state).values[0]; left > 0; --left) {
              first.run(state);
              second.run(state);
            }
          }};
}

void RandomKernel::addStatements(int count, unsigned outputBits) {
  storedBits = outputBits;
  for (const std::string name : variableNames) {
    const Expr value = toWhole(pick(0, 1) ? makeLoad() : makeIndex(1));
    statements.push_back({name + " = " + value.text,
                          [=](State &state) { state.variables[name] = value.evaluate(state); }});
  }
  for (int i = 0; i < count; ++i)
    statements.push_back(makeStatement(2));
  statements.push_back(makeStore());
}

std::string RandomKernel::source(const std::string &lastStatement) const {
  std::string text = "import triton\nimport triton.language as tl\n@triton.jit\ndef last_odd(a, "
                     "b):\n    return tl.where((b & 1) != 0, b, a)\n"
                     "@triton.jit\ndef random(input, output, a, b, n):\n";
  for (const Statement &statement : statements)
    text += indent(statement.text) + "\n";
  return text + indent(lastStatement) + "\n";
}

void RandomKernel::evaluate(State &state) const {
  for (const Statement &statement : statements)
    statement.run(state);
}

} // namespace tile::test
