// Parsing and compiling recurse deeply, and the host's thread may have a small stack.
#pragma once

#include <functional>
#include <optional>

namespace tile {

/// Calls `action` here if there is room, and otherwise on a thread of its own, which it waits for.
void runWithLargeStack(const std::function<void()> &action, size_t extraBytes = 0);

template <typename Action> auto withLargeStack(Action action, size_t extraBytes = 0) {
  if constexpr (std::is_void_v<std::invoke_result_t<Action>>) {
    runWithLargeStack(std::ref(action), extraBytes);
  } else {
    std::optional<std::invoke_result_t<Action>> result;
    runWithLargeStack([&] { result.emplace(action()); }, extraBytes);
    return std::move(*result);
  }
}

} // namespace tile
