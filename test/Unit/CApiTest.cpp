#include "Files.h"
#include "tile-c/tile.h"

#include <dlpack/dlpack.h>

namespace tile::test {
namespace {

using testing::HasSubstr;

class CApi : public OnDevice {
protected:
  tile_device *handle() {
    tile_device *found = nullptr;
    EXPECT_EQ(tile_device_named(GetParam().c_str(), &found), TILE_OK);
    return found;
  }
};

TEST_P(CApi, LaunchesWithAGridFunction) {
  const std::array<const char *, 2> defines = {"BIAS=0.5", nullptr};
  const tile_source_options options{nullptr, defines.data()};
  tile_module *module = nullptr;
  tile_kernel *kernel = nullptr;
  const std::string text =
      imports + "@triton.jit\ndef k(x, n, f, mode, BLOCK: tl.constexpr):\n    i = tl.program_id(0) "
                "* BLOCK + tl.arange(0, BLOCK)\n"
                "    tl.static_assert(mode == 'on')\n    tl.store(x + i, i * f + BIAS, i < n)\n";
  ASSERT_EQ(tile_module_from_source(text.c_str(), &options, &module), TILE_OK);
  EXPECT_EQ(tile_module_kernel(module, "other", &kernel), TILE_ERROR);
  EXPECT_THAT(tile_last_error(), HasSubstr("no kernel named 'other'"));
  ASSERT_EQ(tile_module_kernel(module, nullptr, &kernel), TILE_OK);
  tile_module_release(module);

  const Buffer x = Buffer::zeros(device, DType::F32, 5);
  std::array arguments = {tile_buffer(handle(), TILE_F32, x.data(), 5), tile_int(5), tile_float(2),
                          tile_argument{.kind = TILE_ARG_STRING, .text = "on"},
                          tile_named("BLOCK", tile_int(2))};
  std::string asked = "BLOCK";
  const tile_grid grid{{},
                       [](tile_meta *meta, void *user, int64_t *programs) {
                         programs[0] = cdiv(
                             5, tile_meta_get(meta, static_cast<std::string *>(user)->c_str()));
                       },
                       &asked};
  auto launch = [&] {
    return tile_launch(kernel, &grid, arguments.data(), arguments.size(), nullptr);
  };
  ASSERT_EQ(launch(), TILE_OK) << tile_last_error();
  EXPECT_EQ(x.toVector<float>(), (std::vector<float>{0.5, 2.5, 4.5, 6.5, 8.5}));

  asked = "BLOK";
  EXPECT_EQ(launch(), TILE_ERROR);
  EXPECT_THAT(tile_last_error(), HasSubstr("'BLOK'"));
  arguments[3].text = "off";
  EXPECT_EQ(launch(), TILE_SOURCE_ERROR);
  arguments[0].dtype = 99;
  EXPECT_EQ(launch(), TILE_ERROR);
  EXPECT_EQ(tile_launch(nullptr, &grid, nullptr, 0, nullptr), TILE_ERROR);
  tile_kernel_release(kernel);
}

TEST_P(CApi, TakesAndGivesDLPackTensors) {
  const Tensor x = counting(device, {2, 3});
  const std::unique_ptr<DLManagedTensor, void (*)(DLManagedTensor *)> shared(
      x.permute({1, 0}).toDLPack(), [](DLManagedTensor *one) { one->deleter(one); });
  tile_operator *op = nullptr;
  ASSERT_EQ(tile_operator_named("add", &op), TILE_OK);
  const std::array inputs = {tile_tensor(&shared->dl_tensor), tile_float(0.5)};
  tile_output output{};
  ASSERT_EQ(tile_operator_call(op, inputs.data(), 2, &output, 1, nullptr), TILE_OK)
      << tile_last_error();
  EXPECT_EQ(Tensor::fromDLPack(output.allocated).toVector<float>(),
            (std::vector<float>{0.5, 3.5, 1.5, 4.5, 2.5, 5.5}));
  output.given = &shared->dl_tensor;
  ASSERT_EQ(tile_operator_call(op, inputs.data(), 2, &output, 1, nullptr), TILE_OK);
  EXPECT_EQ(output.allocated, nullptr);
  tile_operator_release(op);

  tile_module *module = nullptr;
  tile_kernel *kernel = nullptr;
  ASSERT_EQ(tile_module_from_file("python-free-dsl/kernels/add.tile", nullptr, &module), TILE_OK);
  ASSERT_EQ(tile_module_kernel(module, nullptr, &kernel), TILE_OK);
  const std::array arguments = {inputs[0], inputs[0], inputs[0], tile_int(6), tile_int(8)};
  const tile_grid grid{{1, 1, 1}};
  ASSERT_EQ(tile_launch(kernel, &grid, arguments.data(), arguments.size(), nullptr), TILE_OK)
      << tile_last_error();
  EXPECT_EQ(x.toVector<float>(), (std::vector<float>{1, 3, 5, 7, 9, 11}));
  tile_kernel_release(kernel);
  tile_module_release(module);
}

INSTANTIATE_TEST_SUITE_P(All, CApi, testing::Values("cpu", "cuda"),
                         [](const auto &info) { return info.param; });

} // namespace
} // namespace tile::test
