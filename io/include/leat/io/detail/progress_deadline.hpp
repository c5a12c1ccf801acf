#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/runtime/deadline.hpp>
#include <leat/runtime/detail/on_exit.hpp>

namespace leat::detail {

/// A deadline that passes once a peer has been waited for too long without moving a `unit` of
/// bytes. Only the waits count: the time that this end takes between them is not the peer's.
class ProgressDeadline final : Timer {
 public:
  static constexpr std::size_t unit = std::size_t{64} * 1024;

  explicit ProgressDeadline(Duration allowed) noexcept : allowed_(allowed) {}
  ProgressDeadline(const ProgressDeadline&) = delete;
  ProgressDeadline& operator=(const ProgressDeadline&) = delete;
  ~ProgressDeadline() { disarm(); }

  /// Starts a wait. For a send, give the socket, and what the peer takes from it counts too: a
  /// socket wakes its writer only once a third of its buffer is free, which may be megabytes.
  void start(int socket = -1) noexcept;
  void stop() noexcept;

  /// A wait that lasts as long as the result, so that one which is cancelled counts too.
  auto waiting(int socket = -1) noexcept {
    start(socket);
    return OnExit([this] { stop(); });
  }

  /// Between waits: counts bytes that have moved, or forgets the waits so far.
  void count(std::size_t bytes) noexcept;
  void restart() noexcept;

  /// For a `timeout` during a wait.
  Deadline& limit() noexcept { return limit_; }

 private:
  void expire() noexcept override;

  Duration allowed_;
  Duration waited_{};
  TimePoint started_;
  std::size_t moved_ = 0;
  int socket_ = -1;
  /// How much the peer had taken from the socket when it last finished a unit.
  std::optional<std::int64_t> taken_;
  Deadline limit_;
};

}  // namespace leat::detail
