#pragma once

#include <cstddef>
#include <optional>

#include <leat/http/detail/transport.hpp>
#include <leat/io/detail/transfer_clock.hpp>
#include <leat/runtime/deadline.hpp>

namespace leat::http::detail {

/// The time limit of one send. A socket wakes its writer only once a third of its buffer is free,
/// which may be megabytes, so a send may wait long for a client that keeps its pace. This watches
/// the socket's queue instead.
class Pace final : leat::detail::Timer {
 public:
  Pace(const Transport& transport, Duration transfer_time) noexcept
      : transport_(transport), transfer_time_(transfer_time) {
    // The first look is put off, so that a send which does not wait pays for none.
    arm(now() + transfer_time / first_look);
  }
  Pace(const Pace&) = delete;
  Pace& operator=(const Pace&) = delete;
  ~Pace() { disarm(); }

  /// Passes once the client has fallen behind.
  Deadline& limit() noexcept { return limit_; }

 private:
  /// The queue is first looked at after this fraction of the time.
  static constexpr int first_look = 32;

  void expire() noexcept override;

  const Transport& transport_;
  Duration transfer_time_;
  std::optional<std::size_t> queued_;
  Deadline limit_;
};

}  // namespace leat::http::detail
