#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <variant>

#include <leat/http/limits.hpp>
#include <leat/http/router.hpp>
#include <leat/io/detail/log_limit.hpp>
#include <leat/runtime/channel.hpp>
#include <leat/runtime/deadline.hpp>
#include <leat/runtime/event.hpp>

#include "budget.hpp"

namespace leat::http::detail {

/// What the connections of one server share, on whichever loops they run.
class Service {
 public:
  /// Lists a connection for `drain`.
  class Member : public leat::detail::ListNode {
   public:
    explicit Member(Service& service);
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

    /// The limit on the wait for a request, which `drain` brings forward.
    Deadline idle_limit;

   private:
    friend Service;

    Service& service_;
    std::thread::id thread_ = std::this_thread::get_id();
  };

  Service(Handler handler, const Limits& given_limits);
  /// The pointer need not own the router.
  Service(const std::shared_ptr<const Router>& router, const Limits& given_limits);

  /// What is to answer `request`. Where it can, this leaves out the router, which is never plain.
  [[nodiscard]] const Handler& handler_for(Request& request) const noexcept;

  /// Relaxed: a loop that has not seen it yet is still to be visited by `drain`.
  [[nodiscard]] bool draining() const noexcept { return draining_.load(std::memory_order_relaxed); }
  Task<> drain();
  auto wait_for_drain_to_begin() noexcept { return drain_began_.wait(); }

  const Limits limits;
  Budget body_memory;
  leat::detail::LogLimit failures{"failed HTTP handlers"};

 private:
  void end_idle_waits_on_this_loop();
  /// Needs the mutex.
  void report_if_drained();

  const Handler handler_;
  /// Null unless `handler_` is a router. Only that knows to keep a refused request from its routes.
  const Router* router_ = nullptr;
  const Handler refuser_;

  std::atomic<bool> draining_ = false;
  Event drain_began_;
  std::mutex mutex_;
  leat::detail::List<Member> members_;
  /// Closed when the last member has left.
  Channel<std::monostate> drained_{0, "the last HTTP connection to end"};
};

}  // namespace leat::http::detail
