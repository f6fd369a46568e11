// The documented kernels as plain OpenMP loops, which the CPU target is measured against.
#include <chrono>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace {

template <typename Element>
double timeLoop(float *out, int64_t size, int64_t count, int threads, Element element) {
  // As in PyTorch, a small tensor is not worth waking the other threads for.
  constexpr int64_t grain = 32768;
  const auto start = std::chrono::steady_clock::now();
  for (int64_t round = 0; round < count; ++round) {
    if (size <= grain) {
      for (int64_t i = 0; i < size; ++i)
        out[i] = element(i);
    } else {
#pragma omp parallel for simd num_threads(threads)
      for (int64_t i = 0; i < size; ++i)
        out[i] = element(i);
    }
    asm volatile("" ::: "memory");
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

/// The seconds that `count` runs of a kernel take, or a negative number if there is no such loop.
extern "C" __attribute__((visibility("default"))) double benchLoop(const char *name, const float *x,
                                                                   const float *y, float factor,
                                                                   float *out, int64_t size,
                                                                   int64_t count, int threads) {
  const std::string_view kernel = name;
  if (kernel == "add_kernel")
    return timeLoop(out, size, count, threads, [=](int64_t i) { return x[i] + y[i]; });
  if (kernel == "multiply_kernel")
    return timeLoop(out, size, count, threads, [=](int64_t i) { return x[i] * y[i]; });
  if (kernel == "scale_kernel")
    return timeLoop(out, size, count, threads, [=](int64_t i) { return x[i] * factor; });
  if (kernel == "fix_kernel")
    return timeLoop(out, size, count, threads, [=](int64_t i) { return std::trunc(x[i]); });
  if (kernel == "copy_kernel")
    return timeLoop(out, size, count, threads, [=](int64_t i) { return x[i]; });
  return -1;
}
