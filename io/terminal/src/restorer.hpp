#pragma once

namespace leat::detail {

/// While it lives, the terminal gets its present modes back on the ways out that run no destructor:
/// `exit`, `quick_exit`, a signal that ends the process, and Ctrl-Z. Signals that the program
/// handles or ignores are left to it. There is one at a time.
class Restorer {
 public:
  /// `wakeup` is an eventfd, which is written to when the process goes on after Ctrl-Z.
  explicit Restorer(int wakeup);
  Restorer(const Restorer&) = delete;
  Restorer& operator=(const Restorer&) = delete;
  ~Restorer();
};

}  // namespace leat::detail
