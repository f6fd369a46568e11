#include "tile/Runtime/Stack.h"

#include "tile/Runtime/Error.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <future>

#include <pthread.h>

namespace tile {

/// False also on a fiber, whose stack is not the thread's.
static bool hasRoom(size_t needed) {
  thread_local const std::pair<uintptr_t, size_t> stack = [] {
    pthread_attr_t attributes;
    void *low = nullptr;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &low, &size);
      pthread_attr_destroy(&attributes);
    }
    return std::pair(std::bit_cast<uintptr_t>(low), size);
  }();
  const uintptr_t left = std::bit_cast<uintptr_t>(__builtin_frame_address(0)) - stack.first;
  return left >= needed && left <= stack.second;
}

void runWithLargeStack(const std::function<void()> &action, size_t extraBytes) {
  if (hasRoom((4 << 20) + extraBytes))
    return action();
  std::packaged_task<void()> task(std::ref(action));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (16 << 20) + extraBytes);
  pthread_t thread;
  auto run = [](void *work) -> void * {
    (*static_cast<std::packaged_task<void()> *>(work))();
    return nullptr;
  };
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error)
    throw Error(std::string("cannot start a thread to compile on: ") + std::strerror(error));
  pthread_join(thread, nullptr);
  task.get_future().get();
}

} // namespace tile
