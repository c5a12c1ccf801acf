#pragma once

#include <climits>
#include <cstddef>
#include <ctime>
#include <memory>
#include <string>

#include <leat/io/detail/log_limit.hpp>
#include <leat/io/detail/request.hpp>
#include <leat/io/run.hpp>
#include <leat/runtime/detail/driver.hpp>

namespace leat::detail {

/// The result of a step that will be reported later, through `Request::complete`.
inline constexpr int pending = INT_MIN;

/// `RWF_NOSIGNAL`, which came with Linux 6.18 and so is not in every system's headers.
inline constexpr int rwf_nosignal = 0x100;

struct PathArguments {
  const char* path = nullptr;
  const char* new_path = nullptr;
  /// Those of `openat`, or of `unlinkat`.
  int flags = 0;
  unsigned permissions = 0;
};

/// The completion interface that both backends present. A request has one step outstanding at most.
class IoDriver : public Driver {
 public:
  ~IoDriver() override;

  /// Null on a plain thread, and under `simulate`.
  static IoDriver* here() noexcept { return current_; }

  /// Does the request's action once. Returns a count, a negated `errno`, or `pending`.
  virtual int act(Request& request) noexcept = 0;

  /// Waits until the action is worth trying again. Returns `pending`, or a negated `errno`.
  virtual int await_readiness(Request& request) noexcept = 0;

  /// Makes the outstanding step complete soon, possibly inside this call.
  virtual void interrupt(Request& request) noexcept = 0;

  /// Makes it complete inside this call. Other requests hear nothing until the loop polls.
  virtual void take_back(Request& request) noexcept = 0;

  /// Hands every step to the kernel now. False if one is left that names a descriptor by number.
  virtual bool submit_queued() noexcept = 0;

  const Backend backend;
  std::string reason;
  LogLimit writer_losses{"writers with bytes unsent"};
  /// Set during a `SynchronousRun`: steps are then plain system calls on this thread.
  bool is_synchronous = false;

 protected:
  explicit IoDriver(Backend which) noexcept;

 private:
  static inline constinit thread_local IoDriver* current_ = nullptr;
};

/// These throw a `std::system_error` if the backend cannot be set up.
std::unique_ptr<IoDriver> make_uring_driver();
std::unique_ptr<IoDriver> make_epoll_driver();

/// Does the request's action with a system call, which waits for nothing but a disk or a terminal.
int perform(Request& request) noexcept;
/// The same for an action that takes a path.
int perform_on_path(Action action, const PathArguments& arguments) noexcept;
/// Reads a file if no disk is needed for that, and otherwise gives `-EAGAIN`.
int read_cached(Request& request) noexcept;
/// `perform`, on the blocking pool.
int perform_on_pool(Request& request) noexcept;
/// Completes that step before it returns: it performs it here, or waits for the thread that does.
void take_back_from_pool(Request& request) noexcept;

/// Where a file's read or write goes. All ones means the file's own position.
std::uint64_t file_offset(const Request& request) noexcept;

void free_spare_blocks() noexcept;

template <class Timespec>
Timespec to_timespec(Duration duration) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {seconds.count(), std::chrono::nanoseconds(duration - seconds).count()};
}

}  // namespace leat::detail
