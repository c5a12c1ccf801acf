#pragma once

// A running consumer: a task that takes entries in, a task for each entry, and one that renews
// them.
//
// Invariants:
// - An entry is in `held_` from when the server gave it to us until it has been acknowledged, or
//   `run` has ended. Whatever is in there is renewed, and at the end handed back.
// - An entry is acknowledged only once its handler has returned, the server has confirmed its dead
//   letter, or it is gone from the stream.
// - A failure of the handler makes a dead letter only if no other entry ran meanwhile.

#include <leat/runtime/deadline.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/runtime/semaphore.hpp>

#include "attempt_lock.hpp"
#include "intake.hpp"
#include "outage.hpp"
#include "read_size.hpp"

namespace leat::detail::redis {

class Worker {
 public:
  using Handler = leat::redis::Consumer::Handler;

  Worker(const Options& server, ConsumerOptions options);

  Task<> run(Handler handler);
  void stop(Delay grace) noexcept;
  void expect_stage() noexcept { read_size_.expect_stage(); }

 private:
  /// What is known of an entry from its attempts in this consumer.
  struct History {
    /// For how long an attempt of it may hold the others up.
    Duration patience;
    bool has_failed = false;
    /// Those that count. It stops short of `max_attempts` until the entry has failed alone.
    std::size_t failures = 0;
    Outage::EntryRecord outage_record{};
  };

  Task<> work();
  Task<> take_in(Scope& scope);
  Task<> probe_with_unread(Scope& scope);
  std::size_t start(Scope& scope, Intake::Batch batch, Outage::Probe probe);
  Task<> renew_held();
  Task<> hand_back_held();

  Task<> resume(Held::iterator place);
  Task<> handle(Held::iterator place, Entry entry, Outage::Probe probe);
  Task<Result<>> try_once(const Entry& entry, History& history, Outage::Probe probe);
  Task<Result<>> run_with_patience(const Entry& entry, Duration& patience, AttemptLock::Guard& turn,
                                   Outage::Probe& probe);
  Task<Outage::Probe> await_next_try(Duration pause);
  Task<> move_to_dead_letters(Held::iterator place, const Entry& entry, std::string reason);
  Task<> release(Held::iterator place);

  ConsumerOptions options_;
  ConsumerGroup group_;
  Held held_;
  Intake intake_{group_, options_, held_};
  Handler handler_;
  ReadSize read_size_;
  Outage outage_{options_};
  AttemptLock attempts_;

  /// Set when there is room again, or no more need of it, as in an outage.
  Event room_;
  Semaphore suspect_turn_{1, "the turn of an entry that may kill its consumer"};
  Event stopping_;
  Deadline grace_;
};

}  // namespace leat::detail::redis
