#pragma once

// A running consumer: a task that takes entries in, a task for each entry, and one that renews
// them.
//
// Invariants:
// - An entry is in `held_` from when the server gave it to us until it has been acknowledged, or
//   `run` has ended. Whatever is in there is renewed, and at the end handed back.
// - An entry is acknowledged only once its handler has returned, the server has confirmed its dead
//   letter, or it is gone from the stream.

#include <leat/runtime/deadline.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/runtime/semaphore.hpp>

#include "intake.hpp"

namespace leat::detail::redis {

class Worker {
 public:
  using Handler = leat::redis::Consumer::Handler;

  Worker(const Options& server, ConsumerOptions options);

  Task<> run(Handler handler);
  void stop(Delay grace) noexcept;

 private:
  Task<> work();
  Task<> take_in(Scope& scope);
  Task<> renew_held();
  Task<> hand_back_held();

  Task<> resume(Held::iterator place);
  Task<> handle(Held::iterator place, Entry entry);
  Task<> bury(Held::iterator place, const Entry& entry, std::string reason);
  Task<> release(Held::iterator place);

  ConsumerOptions options_;
  ConsumerGroup group_;
  Held held_;
  Intake intake_{group_, options_, held_};
  Handler handler_;

  /// Set when there is room again, or no more need of it.
  Event room_;
  Semaphore suspect_turn_{1, "the turn of an entry that may kill its consumer"};
  Event stopping_;
  Deadline grace_;
};

}  // namespace leat::detail::redis
