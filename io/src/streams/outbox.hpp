#pragma once

// The state of a `Writer`, and the fiber that sends for it. Writes gather in one buffer while the
// other is being sent.
//
// Invariants:
// - While bytes are gathered and nothing has failed, a send is under way or its start is deferred.
// - An outbox outlives its writer for as long as the fiber or the deferred start needs it.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <leat/io/detail/progress_deadline.hpp>
#include <leat/io/writer.hpp>
#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/detail/timer.hpp>

#include "drivers/io_driver.hpp"

namespace leat::detail {

class Outbox final : Timer {
 public:
  Outbox(AnyStream stream, const WriterOptions& options) noexcept
      : stream_(std::move(stream)), capacity_(options.capacity), logs_loss_(options.logs_loss) {}

  /// True if `post` is done. Otherwise the running fiber is parked.
  bool start(Post& post);
  bool try_write(Bytes bytes);

  /// The writer is gone. Frees the outbox, now or when the sending has ended.
  void release() noexcept;

 private:
  /// Runs `send_all`, as a member of no group.
  class Sender final : public Fiber {
   public:
    explicit Sender(Outbox& outbox) noexcept : outbox_(outbox) {}
    void run() noexcept override;

   private:
    void end(Ending ending) noexcept override;

    Outbox& outbox_;
    Call<void> call_;
  };

  /// Starts the sender at the end of the turn, and stands for the outbox among the stragglers.
  struct Starter final : Job, Straggler {
    explicit Starter(Outbox& owner) noexcept : outbox(owner) {}
    void run() noexcept override;
    void wind_down() noexcept override;
    Outbox& outbox;
  };

  void check_loop() noexcept { tie_.check(!idle_ || start_deferred_, "a leat::Writer"); }
  bool take(Post& post);
  void admit_waiting();
  void fail_waiting(const Error& error) noexcept;
  Task<> send_all();

  void start_sender() noexcept;
  void on_sender_ended(Error error) noexcept;
  void start_synchronously() noexcept;
  void finish_synchronously() noexcept;
  void drop_stream() noexcept;
  void expire() noexcept override;
  void report_loss() const noexcept;
  void limit_time() noexcept;
  void note_progress(std::size_t part_sent) noexcept;
  void rest_if_idle() noexcept;

  AnyStream stream_;
  std::size_t capacity_;
  bool logs_loss_;

  std::string gathered_;
  std::string sending_;
  /// Totals, in bytes.
  std::size_t taken_ = 0;
  std::size_t sent_ = 0;
  List<Post> writes_;
  List<Post> flushes_;
  List<Post> watches_;
  Error error_;
  bool error_seen_ = false;

  LoopTie tie_;
  std::optional<Sender> sender_;
  Starter starter_{*this};
  bool idle_ = true;
  bool start_deferred_ = false;
  bool released_ = false;
  /// Whether a failure or a cancellation destroyed the writer.
  bool interrupted_ = false;
  bool winding_down_ = false;
  /// Runs once nobody is left to wait for the sending.
  std::optional<ProgressDeadline> progress_;
  /// How much of `sending_` had gone when that was last restarted.
  std::size_t part_sent_ = 0;
};

}  // namespace leat::detail
