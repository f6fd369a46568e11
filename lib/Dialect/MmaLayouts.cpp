#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

/// The layout with these threads, whose registers hold `first` and then all other bits.
Layout complete(BitMap threads, unsigned bits, ArrayRef<int8_t> first = {}) {
  Layout layout{{}, std::move(threads)};
  const BitMap all = identityBits(bits);
  for (int8_t bit : llvm::concat<const int8_t>(first, all))
    if (bit != noBit && !llvm::is_contained(layout.threads, bit) &&
        !llvm::is_contained(layout.registers, bit))
      layout.registers.push_back(bit);
  return layout;
}

/// The threads split the longer side, since a square block reads the least for its products. Each
/// keeps four neighbouring columns for as long as it can, which it reads and stores as a vector.
BitMap spreadOverThreads(const MatrixBits &sums, unsigned threadBits) {
  ArrayRef<int8_t> rows = sums.rows, batch = sums.batch;
  BitMap columns = sums.columns, threads;
  while (threads.size() < threadBits) {
    if (!batch.empty() && (threads.size() >= laneBits || rows.size() + columns.size() == 0)) {
      threads.push_back(batch.consume_front());
    } else if (!rows.empty() && (rows.size() > columns.size() || columns.size() <= 2)) {
      threads.push_back(rows.consume_front());
    } else if (!columns.empty()) {
      int8_t *bit = &columns[std::min<size_t>(2, columns.size() - 1)];
      threads.push_back(*bit);
      columns.erase(bit);
    } else {
      threads.push_back(noBit);
    }
  }
  return threads;
}

BitMap spreadOverWarps(MmaOp op, const MatrixBits &sums, unsigned threadBits) {
  BitMap threads = {bitAt(sums.columns, 1), bitAt(sums.columns, 2), bitAt(sums.rows, 0),
                    bitAt(sums.rows, 1), bitAt(sums.rows, 2)};
  auto beyond = [](ArrayRef<int8_t> axis, size_t count) {
    return axis.drop_front(std::min(count, axis.size()));
  };
  ArrayRef<int8_t> rows = beyond(sums.rows, 4), batch = sums.batch,
                   columns = beyond(sums.columns, op.isAsync() ? 4 : 3);
  const bool prefersRows = op.isAsync() || op.getWholeRows();
  while (threads.size() < threadBits) {
    if (!batch.empty() && (!op.isAsync() || threads.size() >= warpgroupBits))
      threads.push_back(batch.consume_front());
    else if (!rows.empty() && (prefersRows || rows.size() + 1 >= columns.size()))
      threads.push_back(rows.consume_front());
    else
      threads.push_back(columns.empty() ? noBit : columns.consume_back());
  }
  return threads;
}

} // namespace

MatrixBits::MatrixBits(Type type, bool isTransposed) {
  const ArrayRef<int64_t> shape = getShape(getHeldType(type));
  const BitMap all = identityBits(getIndexBits(getHeldType(type)));
  const unsigned fast = llvm::Log2_64(shape.back()), slow = llvm::Log2_64(shape.end()[-2]);
  columns = BitMap(ArrayRef(all).take_front(fast));
  rows = BitMap(ArrayRef(all).slice(fast, slow));
  batch = BitMap(ArrayRef(all).drop_front(fast + slow));
  if (isTransposed)
    std::swap(rows, columns);
}

BitMap MatrixBits::orderInPanels(unsigned width) const {
  BitMap order(ArrayRef(columns).take_front(width));
  const ArrayRef<int8_t> panels = ArrayRef(columns).drop_front(order.size());
  llvm::append_range(order, rows);
  llvm::append_range(order, panels);
  llvm::append_range(order, batch);
  return order;
}

Factor::Factor(MmaOp op, bool isA)
    : value(op->getOperand(isA ? 0 : 1)),
      element(getElementTypeOrSelf(getHeldType(value.getType()))),
      wordBits(llvm::Log2_32(std::max(4 / getElementBytes(element), 1U))), stepBits(wordBits + 3),
      isA(isA), unit(op.getUnit()) {
  const MatrixBits own(value.getType(), isA ? op.getTransposeA() : op.getTransposeB()),
      sums(op.getType());
  depth = isA ? own.columns : own.rows;
  outer = isA ? own.rows : own.columns;
  fromSums.assign(getIndexBits(op.getType()), noBit);
  for (auto [from, to] : llvm::zip(sums.batch, own.batch))
    fromSums[from] = to;
  for (auto [from, to] : llvm::zip(isA ? sums.rows : sums.columns, outer))
    fromSums[from] = to;
}

Layout Factor::getLayout(const Layout &sums) const {
  const unsigned bits = getIndexBits(getHeldType(value.getType()));
  BitMap threads = composeBits(sums.threads, fromSums);
  if (unit == MmaUnit::Thread)
    return complete(threads, bits);
  llvm::copy(std::array{depth[wordBits], depth[wordBits + 1], bitAt(outer, 0), bitAt(outer, 1),
                        bitAt(outer, 2)},
             threads.begin());
  BitMap first(ArrayRef(depth).take_front(wordBits));
  first.append({isA ? bitAt(outer, 3) : noBit, depth[wordBits + 2]});
  return complete(threads, bits, first);
}

Layout getSumsLayout(MmaOp op, unsigned threadBits) {
  const MatrixBits sums(op.getType());
  return complete(op.getUnit() == MmaUnit::Thread ? spreadOverThreads(sums, threadBits)
                                                  : spreadOverWarps(op, sums, threadBits),
                  getIndexBits(op.getType()));
}

Layout getMmaOperandLayout(MmaOp op, unsigned operand, const Layout &sums) {
  if (operand > 1)
    return sums;
  Layout layout = Factor(op, /*isA=*/operand == 0).getLayout(sums);
  llvm::sort(layout.registers);
  return layout;
}

} // namespace tile::ir
