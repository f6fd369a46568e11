// The CPU's matrix product: a block of sums stays in registers while the depth goes by.
#include "Common/Host.h"
#include "TileToCpu/Vectors.h"

namespace tile::ir {
namespace {

class Product {
public:
  Product(Vectors &vectors, ScratchDotOp op, unsigned cpuLevel)
      : b(op), overwrites(op.getOverwrite()), fuses(cpuLevel >= 3),
        element(op.getA().getType().getPointee()), bytes(getElementBytes(element)),
        rows(op.getSizes()[1]), columns(op.getSizes()[2]), depth(op.getSizes()[3]),
        panel(std::min(columns, ScratchDotOp::panelColumns)) {
    const int64_t registerBytes = cpuLevel == 4 ? 64 : cpuLevel == 3 ? 32 : 16;
    type = VectorType::get(std::min(registerBytes / bytes, panel), element);
    // The sums take three quarters of the registers, and a row of `b` and an element of `a` the
    // rest.
    width = std::min(2 * type.getNumElements(), panel);
    height = std::min<int64_t>(cpuLevel == 4 ? 12 : 6, rows);
    const SmallVector<Value> matrices = vectors.get(op->getOperands(), 0);
    repeat(op.getSizes()[0], 1, [&](Value batch) {
      multiply(at(matrices[0], batch, rows * depth), at(matrices[1], batch, depth * columns),
               at(matrices[2], batch, rows * columns));
    });
  }

private:
  /// The columns are outermost, so that a panel stays in the L1 cache while the rows go by.
  void multiply(Value left, Value right, Value sums) {
    repeat(columns, panel, [&](Value start) {
      repeat(panel, width, [&](Value column) {
        const Value strip = at(at(right, start, depth), column, 1),
                    top = at(sums, b.add(start, column), 1);
        auto addRows = [&](Value row, int64_t count) {
          addBlock(at(left, row, depth), strip, at(top, row, columns), count);
        };
        const int64_t rest = rows % height;
        repeat(rows - rest, height, [&](Value row) { addRows(row, height); });
        if (rest)
          addRows(b.i64(rows - rest), rest);
      });
    });
  }

  void addBlock(Value left, Value right, Value sums, int64_t count) {
    const int64_t lanes = type.getNumElements(), unrolled = std::min<int64_t>(depth, 4);
    SmallVector<Value> addresses;
    for (int64_t row : llvm::seq(count))
      for (int64_t column = 0; column < width; column += lanes)
        addresses.push_back(b.add(sums, (row * columns + column) * bytes));
    const auto initial = llvm::map_to_vector(
        addresses, [&](Value address) { return overwrites ? b.zero(type) : load(type, address); });

    auto loop = scf::ForOp::create(b, b.i64(0), b.i64(depth), b.i64(unrolled), initial);
    b.setInsertionPointToStart(loop.getBody());
    left = at(left, loop.getInductionVar(), 1);
    right = at(right, loop.getInductionVar(), panel);
    SmallVector<Value> next(loop.getRegionIterArgs());
    for (int64_t k : llvm::seq(unrolled)) {
      SmallVector<Value> strip;
      for (int64_t column = 0; column < width; column += lanes)
        strip.push_back(load(type, b.add(right, (k * panel + column) * bytes)));
      Value *sum = next.begin();
      for (int64_t row : llvm::seq(count)) {
        const Value factor =
            b.splatLike(type, load(element, b.add(left, (row * depth + k) * bytes)));
        for (Value part : strip)
          multiplyAdd(factor, part, *sum++);
      }
    }
    scf::YieldOp::create(b, next);
    b.setInsertionPointAfter(loop);
    for (auto [address, sum] : llvm::zip(addresses, loop.getResults()))
      LLVM::StoreOp::create(b, sum, toPointer(b, address), bytes);
  }

  void multiplyAdd(Value x, Value y, Value &sum) {
    sum = element.isInteger() ? b.add(b.mul(x, y), sum)
          : fuses             ? b.make<math::FmaOp>(x, y, sum)
                              : b.make<arith::AddFOp>(b.make<arith::MulFOp>(x, y), sum);
  }

  void repeat(int64_t end, int64_t step, function_ref<void(Value)> body) {
    if (end == step)
      return body(b.i64(0));
    auto loop = scf::ForOp::create(b, b.i64(0), b.i64(end), b.i64(step));
    const OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    body(loop.getInductionVar());
  }

  Value at(Value address, Value index, int64_t stride) {
    return b.add(address, b.mul(index, stride * bytes));
  }
  Value load(Type loaded, Value address) {
    return LLVM::LoadOp::create(b, loaded, toPointer(b, address), bytes);
  }

  Builder b;
  const bool overwrites, fuses;
  const Type element;
  const int64_t bytes, rows, columns, depth, panel;
  VectorType type;
  int64_t width, height;
};

} // namespace

void vectorizeDot(Vectors &vectors, ScratchDotOp op, unsigned cpuLevel) {
  const Product product(vectors, op, cpuLevel);
  vectors.replaced.insert(op);
}

} // namespace tile::ir
