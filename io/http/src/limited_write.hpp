#pragma once

#include <optional>
#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/io/detail/progress_deadline.hpp>
#include <leat/runtime/deadline.hpp>
#include <leat/runtime/detail/fork.hpp>

namespace leat::http::detail {

/// A write that gives up on a peer which takes too long over each 64 KiB. Awaiting it gives the
/// error that stopped it, if any, and throws nothing.
///
/// It does what a `timeout` would, but reads the clock and sets a timer only if it has to wait.
class LimitedWrite : public leat::detail::Operation<LimitedWrite> {
 public:
  LimitedWrite(AnyStream& stream, std::string_view bytes, Duration transfer_time)
      : stream_(stream), transfer_time_(transfer_time), write_(stream.write(bytes)) {}

  bool begin() noexcept {
    if (fork_.begin()) return true;
    progress_.emplace(transfer_time_).start(stream_.native_handle());
    alarm_.emplace(fork_, &progress_->limit());
    return false;
  }

  leat::detail::Error value() {
    if (timed_out()) return {Errc::timed_out, "the peer reads too slowly"};
    return fork_.error();
  }

  /// Once it has ended: whether the limit was the cause.
  [[nodiscard]] bool timed_out() noexcept { return !fork_.error() && !fork_.branch().succeeded(); }

 private:
  using Write = leat::detail::Fallible<>;

  AnyStream& stream_;
  Duration transfer_time_;
  Write write_;
  leat::detail::Fork<Write&> fork_{{}, write_};
  std::optional<leat::detail::ProgressDeadline> progress_;
  std::optional<leat::detail::Alarm> alarm_;
};

}  // namespace leat::http::detail
