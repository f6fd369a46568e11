// Reports how long each stage of a compile takes, if anyone asks.
#pragma once

#include "tile/Compiler/SourceOptions.h"

#include <chrono>

namespace tile {

struct Timer {
  using Clock = std::chrono::steady_clock;

  /// A stage that lasts as long as this object.
  struct Stage {
    ~Stage() { timer.report(name, start); }

    const Timer &timer;
    std::string_view name;
    Clock::time_point start = Clock::now();
  };

  void report(std::string_view stage, Clock::time_point start) const {
    if (receiver)
      receiver(stage, std::chrono::duration<double>(Clock::now() - start).count());
  }

  template <typename Action> auto time(std::string_view name, Action action) const {
    const Stage stage{*this, name};
    return action();
  }

  decltype(SourceOptions::timer) receiver;
};

} // namespace tile
