// What the functions that Python calls share. Each returns the message of an error, or null.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>

template <typename Action> const char *guarded(Action action) {
  static std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception &error) {
    return (message = error.what()).c_str();
  }
}

/// Gives the seconds that the host spends on `count` actions.
template <typename Action> const char *timed(int64_t count, double *seconds, Action action) {
  return guarded([&] {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < count; ++i)
      action();
    *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  });
}
