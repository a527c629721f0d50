#pragma once

#include <utility>

namespace cnnbench::kernels {

// While one that is `wanted` lives, this thread's `launch_early` does what its name says. Training's side
// streams go without, since their blocks would wait in the room that the main stream needs.
class EarlyLaunches {
 public:
  explicit EarlyLaunches(bool wanted) : before_(std::exchange(current(), wanted)) {}
  EarlyLaunches(const EarlyLaunches&) = delete;
  EarlyLaunches& operator=(const EarlyLaunches&) = delete;
  ~EarlyLaunches() { current() = before_; }

  static bool are_wanted() { return current(); }

 private:
  static bool& current() {
    thread_local bool wanted = false;
    return wanted;
  }

  bool before_;
};

}  // namespace cnnbench::kernels
