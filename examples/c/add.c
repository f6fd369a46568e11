/* Launches a kernel on the caller's own memory through the C API.
 *   cc add.c $(pkg-config --cflags --libs tile)
 */
#include <tile-c/tile.h>

#include <stdio.h>

static const char *source =
    "import triton\n"
    "import triton.language as tl\n"
    "@triton.jit\n"
    "def add(x, y, out, n, BLOCK_SIZE: tl.constexpr):\n"
    "    i = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)\n"
    "    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)\n";

static void cover(tile_meta *meta, void *user, int64_t programs[3]) {
  const int64_t block = tile_meta_get(meta, "BLOCK_SIZE");
  (void)user;
  programs[0] = (tile_meta_get(meta, "n") + block - 1) / block;
}

enum { n = 3000 };
static float x[n], y[n], out[n];

int main(void) {
  tile_device *cpu = NULL;
  tile_module *module = NULL;
  tile_kernel *add = NULL;
  for (int i = 0; i < n; ++i)
    x[i] = 1.5F, y[i] = 2;

  int failed = tile_device_named("cpu", &cpu) || tile_module_from_source(source, NULL, &module) ||
               tile_module_kernel(module, "add", &add);
  const tile_grid grid = {.function = cover};
  const tile_argument arguments[] = {tile_buffer(cpu, TILE_F32, x, n), tile_buffer(cpu, TILE_F32, y, n),
                                     tile_buffer(cpu, TILE_F32, out, n), tile_int(n),
                                     tile_named("BLOCK_SIZE", tile_int(1024))};
  failed = failed || tile_launch(add, &grid, arguments, 5, NULL);
  if (failed)
    fprintf(stderr, "%s\n", tile_last_error());
  else
    printf("the last sum is %g\n", out[n - 1]);
  tile_kernel_release(add);
  tile_module_release(module);
  return failed;
}
