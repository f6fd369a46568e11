// Views, their memory, and DLPack.
#include "Devices.h"

#include <dlpack/dlpack.h>

#include <numeric>
#include <random>
#include <set>

namespace tile::test {
namespace {

using testing::HasSubstr;

class Tensors : public OnDevice {};

TEST_P(Tensors, ViewsShareTheMemoryAndKeepItAlive) {
  const Tensor view = counting(device, {2, 3}).permute({1, 0}).slice(0, 2, 2, -1);
  EXPECT_EQ(view.strides(), (Dims{-1, 3}));
  EXPECT_EQ(view.toVector<float>(), (std::vector<float>{2, 5, 1, 4}));
  view.write(std::as_bytes(std::span<const float>({9, 8, 7, 6})));
  EXPECT_EQ(view.storage().toVector<float>(), (std::vector<float>{0, 7, 9, 3, 6, 8}));
}

TEST_P(Tensors, CanBePassedToAKernel) {
  const Tensor x = counting(device, {8}), out = Tensor::empty(device, DType::F32, {5});
  openKernels("copy").kernel()[1](x.slice(0, 3, 5), out, 5, 8);
  EXPECT_EQ(out.toVector<float>(), (std::vector<float>{3, 4, 5, 6, 7}));
}

TEST_P(Tensors, RefusesViewsOutsideTheStorage) {
  const Tensor x = counting(device, {6});
  EXPECT_THAT(errorOf([&] { x.view({2, 3}, {3, 1}, 1); }), HasSubstr("does not fit in 6 elements"));
  EXPECT_THAT(errorOf([&] { x.view({2}, {-1}, 0); }), HasSubstr("does not fit"));
  EXPECT_THAT(errorOf([&] { x.view({2, 3}, {1}, 0); }), HasSubstr("do not fit the shape"));
  EXPECT_THAT(errorOf([&] { x.slice(0, 4, 2, 2); }), HasSubstr("do not fit axis 0"));
  EXPECT_THAT(errorOf([&] { x.permute({1}); }), HasSubstr("is no order"));
  EXPECT_THAT(errorOf([&] { x.view({-1}, {}, 0); }), HasSubstr("negative size"));
  EXPECT_THAT(errorOf([&] { Tensor::empty(device, DType::F32, {1LL << 40, 1LL << 40}); }),
              HasSubstr("2^52"));
  EXPECT_THAT(errorOf([&] { Tensor::empty(device, DType::F32, {1LL << 50}); }),
              HasSubstr("out of memory"));
}

TEST_P(Tensors, GoThroughDLPackAndBack) {
  const Tensor x = counting(device, {2, 3}).permute({1, 0});
  DLManagedTensor *shared = x.toDLPack();
  EXPECT_EQ(shared->dl_tensor.device.device_type, GetParam() == "cuda" ? kDLCUDA : kDLCPU);
  EXPECT_EQ(shared->dl_tensor.dtype.code, kDLFloat);
  EXPECT_EQ(shared->dl_tensor.strides[1], 3);
  for (const Tensor &back :
       {Tensor::fromDLPack(shared), Tensor::fromDLPack(x.toDLPackVersioned())}) {
    EXPECT_EQ(back.data(), x.data());
    EXPECT_EQ(back.toVector<float>(), x.toVector<float>());
  }
}

TILE_ON_ALL_DEVICES(Tensors);

TEST(DLPack, CallsTheDeleterOnceAfterTheLastView) {
  std::array<int32_t, 5> values = {1, 2, 3, 4, 5};
  std::array<int64_t, 2> shape = {2, 2};
  int deleted = 0;
  DLManagedTensor managed{
      {values.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), nullptr, 4},
      &deleted,
      [](DLManagedTensor *self) { ++*static_cast<int *>(self->manager_ctx); }};
  EXPECT_EQ(Tensor::borrowDLPack(&managed.dl_tensor).toVector<int32_t>(),
            (std::vector{2, 3, 4, 5}));
  Tensor row = Tensor::fromDLPack(&managed).slice(0, 1, 1);
  EXPECT_EQ(row.toVector<int32_t>(), (std::vector{4, 5}));
  EXPECT_EQ(deleted, 0);
  row = {};
  EXPECT_EQ(deleted, 1);

  managed.dl_tensor.byte_offset = 2;
  EXPECT_THAT(errorOf([&] { Tensor::fromDLPack(&managed); }), HasSubstr("multiple of 4"));
  managed.dl_tensor.dtype.lanes = 4;
  EXPECT_THAT(errorOf([&] { Tensor::fromDLPack(&managed); }), HasSubstr("4 lanes"));
  EXPECT_EQ(deleted, 1);
}

TEST(DLPack, AReadOnlyTensorIsNoOutput) {
  DLManagedTensorVersioned *shared = counting(Device::cpu(), {3}).toDLPackVersioned();
  // The flags follow the version, the context and the deleter.
  reinterpret_cast<uint64_t *>(shared)[3] = 1;
  const Tensor x = Tensor::fromDLPack(shared);
  EXPECT_THAT(errorOf([&] { addInPlace(x, 1); }), HasSubstr("read-only"));
  EXPECT_EQ(add(x, 1).toVector<float>(), (std::vector<float>{1, 2, 3}));
}

TEST(Overlap, IsRefusedExactlyWhereElementsAreShared) {
  const Tensor storage = counting(Device::cpu(), {200});
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    const Dims shape = {2 + i % 3, 2 + i % 2};
    auto draw = [&] {
      auto number = [&] { return static_cast<int64_t>(random() % 17) - 8; };
      return storage.view(shape, {number(), number()}, 100 + number());
    };
    const Tensor input = draw(), out = draw();
    std::vector<float> all(200);
    std::iota(all.begin(), all.end(), 0);
    storage.write(std::as_bytes(std::span(all)));
    const std::vector<float> read = input.toVector<float>(), written = out.toVector<float>();
    const std::set<float> distinct(written.begin(), written.end());
    const bool shares = read != written &&
                        std::ranges::any_of(read, [&](float at) { return distinct.contains(at); });
    const std::string error = errorOf([&] { evaluate(input, {out}); });
    EXPECT_THAT(error, HasSubstr(distinct.size() < written.size() ? "overlaps itself"
                                 : shares                         ? "partly overlaps an input"
                                                                  : "no error"));
    EXPECT_EQ(out.toVector<float>(), error == "no error" ? read : written);
  }
}

} // namespace
} // namespace tile::test
