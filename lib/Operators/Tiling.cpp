#include "Tiling.h"

#include "tile/Runtime/Grid.h"

#include <algorithm>
#include <utility>

namespace tile {
namespace {

/// Where tensors disagree on their fast dimension, each gets an axis, up to this many.
constexpr size_t maxAxes = 3;
/// The consecutive elements that an axis tries to give its tensor.
constexpr int64_t goodRun = 64;

int64_t chooseTileSize(std::span<const Tiling::Axis> axes, bool isCpu, size_t narrowestBytes) {
  if (axes.size() == 1)
    return isCpu || narrowestBytes == 1 ? 2048 : 1024;
  return !isCpu && std::ranges::any_of(axes, &Tiling::Axis::isShort) ? 1024 : 4096;
}

/// Few classes keep the kernels few. A GPU needs a thread's vector, and a CPU its whole chunk.
int64_t chooseRun(int64_t extent, bool isCpu, size_t narrowestBytes) {
  const int64_t most = isCpu ? 32 : std::max<int64_t>(16 / narrowestBytes, 1);
  for (int64_t run : {most, isCpu ? 8 : most / 2})
    if (run > 0 && extent % run == 0)
      return run;
  return 1;
}

} // namespace

Tiling::Tiling(std::span<const Tensor *const> tensors, size_t lead, std::span<const int64_t> shape,
               Device device, int64_t maxTileSize, bool isGeneral) {
  merge(tensors, lead, shape);
  auto withinLimit = [&](int64_t size) {
    return maxTileSize ? std::min<int64_t>(size, std::bit_floor<uint64_t>(maxTileSize)) : size;
  };
  if (isGeneral) {
    dimensions.resize(std::max(dimensions.size(), generalRank),
                      {1, Small<int64_t>(tensors.size())});
    Axis &axis = axes.emplace_back();
    for (unsigned dimension = 0; dimension < dimensions.size(); ++dimension)
      append(axis, dimension);
    axis.length = axis.block = withinLimit(256);
    return;
  }
  chooseAxes(lead);

  const bool isCpu = device == Device::cpu();
  size_t narrowestBytes = tensors[lead]->dtype().bytes();
  for (const Tensor *tensor : tensors)
    narrowestBytes = std::min(narrowestBytes, tensor->dtype().bytes());
  chooseLengths(withinLimit(chooseTileSize({axes.data(), axes.size()}, isCpu, narrowestBytes)));
  for (Axis &axis : axes) {
    axis.block = axis.length;
    if (axis.dimensions.size() > 1)
      axis.run = chooseRun(dimensions[axis.dimensions.front()].extent, isCpu, narrowestBytes);
  }
  orderPrograms();
  if (!isCpu && axes.size() == 1)
    chooseWarps(tensors, lead);
  // A CPU's vector then holds a block, which it transposes in registers.
  if (isCpu && axes.size() == 2 && std::min(axes[0].length, axes[1].length) >= shortRun) {
    axes[0].block = 8;
    axes[1].block = narrowestBytes == 1 ? 8 : 4;
  }
}

void Tiling::merge(std::span<const Tensor *const> tensors, size_t lead,
                   std::span<const int64_t> shape) {
  const size_t rank = shape.size(), count = tensors.size();
  for (const Tensor *tensor : tensors)
    starts.push_back(-tensor->reach().first);
  Small<std::pair<int64_t, size_t>> order;
  for (size_t axis = rank; axis-- > 0;)
    if (shape[axis] > 1)
      order.emplace_back(std::abs(tensors[lead]->strides()[axis]), axis);
  std::ranges::sort(order);

  for (auto [stride, axis] : order) {
    Dimension next{shape[axis]};
    // Where the lead runs backwards, all are walked from the other end.
    const bool isReversed = tensors[lead]->strides()[axis] < 0;
    bool follows = !dimensions.empty();
    for (size_t i = 0; i < count; ++i) {
      const int64_t own = strideOf(*tensors[i], axis, rank);
      starts[i] += isReversed ? own * (next.extent - 1) : 0;
      next.strides.push_back(isReversed ? -own : own);
      follows =
          follows && next.strides[i] == dimensions.back().strides[i] * dimensions.back().extent;
    }
    if (follows)
      dimensions.back().extent *= next.extent;
    else
      dimensions.push_back(std::move(next));
  }
  // One element is walked as a dense tensor is, with the same kernel.
  if (dimensions.empty())
    dimensions.push_back({1, Small<int64_t>(count, 1)});
}

Small<unsigned> Tiling::orderOf(size_t tensor) const {
  Small<unsigned> order;
  for (unsigned i = 0; i < dimensions.size(); ++i)
    if (dimensions[i].strides[tensor] != 0)
      order.push_back(i);
  std::ranges::sort(
      order, {}, [&](unsigned i) { return std::pair(std::abs(dimensions[i].strides[tensor]), i); });
  return order;
}

void Tiling::append(Axis &axis, unsigned dimension) const {
  axis.dimensions.push_back(dimension);
  axis.extent *= dimensions[dimension].extent;
}

void Tiling::chooseAxes(size_t lead) {
  append(axes.emplace_back(), 0);
  if (dimensions.size() == 1)
    return;
  Small<size_t, maxAxes> owners = {lead};
  uint64_t taken = 1;
  auto take = [&](Axis &axis, unsigned dimension) {
    append(axis, dimension);
    taken |= uint64_t{1} << dimension;
  };

  for (size_t tensor = 0; tensor < starts.size() && axes.size() < maxAxes; ++tensor) {
    if (dimensions.front().strides[tensor] == 0)
      continue;
    // Behind a few elements of the lead, one axis alone already has this tensor's neighbours near.
    const unsigned fastest = orderOf(tensor).front();
    int64_t between = 1;
    for (unsigned i = 0; i < fastest; ++i)
      between *= dimensions[i].extent;
    if (between >= shortRun && !(taken >> fastest & 1)) {
      take(axes.emplace_back(), fastest);
      owners.push_back(tensor);
    }
  }

  // Each axis follows its tensor while that makes its runs longer.
  for (size_t i = 0; i < axes.size() && axes.size() > 1; ++i) {
    const Small<unsigned> order = orderOf(owners[i]);
    for (size_t next = 1;
         next < order.size() && axes[i].extent < goodRun && !(taken >> order[next] & 1); ++next)
      take(axes[i], order[next]);
  }
  // The rest fill up the axes that would leave the most of their tiles empty. An axis with short
  // runs stays short, so that a tile has more of them.
  for (unsigned dimension = 1; dimension < dimensions.size(); ++dimension)
    if (!(taken >> dimension & 1))
      take(*std::ranges::min_element(axes, {},
                                     [](const Axis &axis) {
                                       return std::pair(axis.isShort(), axis.extent % goodRun == 0
                                                                            ? INT64_MAX
                                                                            : axis.extent);
                                     }),
           dimension);
}

/// The axes take turns to double. One that has all of its extent leaves its turns to the others.
void Tiling::chooseLengths(int64_t tileSize) {
  if (axes.size() == 1) {
    axes.front().length = tileSize;
    return;
  }
  int64_t elements = 1;
  for (const Axis &axis : axes)
    elements *= axis.extent;
  for (int64_t size = 1; size < tileSize; size *= 2)
    std::ranges::min_element(axes, {}, [&](const Axis &axis) {
      return std::pair(axis.length >= axis.extent && elements > tileSize, axis.length);
    })->length *= 2;
}

/// The compiler gives a thread 16 bytes of the widest tensor, which is too little if that one is
/// broadcast. Where all inputs are, a thread is gone too soon even so.
void Tiling::chooseWarps(std::span<const Tensor *const> tensors, size_t lead) {
  size_t widest = 0, widestStreamed = 0;
  bool streamsInput = false;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const bool isStreamed =
        std::ranges::all_of(dimensions, [&](const Dimension &one) { return one.strides[i] != 0; });
    widest = std::max(widest, tensors[i]->dtype().bytes());
    widestStreamed = std::max(widestStreamed, isStreamed ? tensors[i]->dtype().bytes() : 0);
    streamsInput |= isStreamed && i < lead;
  }
  if (!streamsInput || widestStreamed < widest)
    warps =
        std::min<int64_t>(8, cdiv(axes[0].length * widestStreamed, 32 * (streamsInput ? 16 : 32)));
}

/// The output's axis goes fastest, unless another has so few tiles that the programs that run
/// together cover all of it. Its tensor's pieces then join up in memory too.
void Tiling::orderPrograms() {
  constexpr int64_t manyTiles = 64;
  auto rank = [&](const Axis &axis) {
    return std::pair(std::min(axis.countTiles(), manyTiles), &axis);
  };
  for (Axis &axis : axes)
    for (const Axis &other : axes)
      if (rank(other) < rank(axis))
        axis.programStep *= other.countTiles();
}

int64_t Tiling::coefficient(const Axis &axis, size_t index, size_t tensor) const {
  const int64_t stride = dimensions[axis.dimensions[index]].strides[tensor];
  if (index == 0)
    return stride;
  const Dimension &faster = dimensions[axis.dimensions[index - 1]];
  return stride - faster.extent * faster.strides[tensor];
}

} // namespace tile
