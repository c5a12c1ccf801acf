#pragma once

// What is behind a `Request`, in any version of HTTP. For each request a codec derives from this,
// makes a `Request` of it, runs the handler, sends the response as its `Reply` says, and keeps
// `outcome` up to date. Failures and the memory for bodies are dealt with here.

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <leat/http/router.hpp>
#include <leat/runtime/event.hpp>

#include "budget.hpp"
#include "request_head.hpp"

namespace leat::http::detail {

class Service;

Response response_to(const Refusal& refusal);

class Exchange {
 public:
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() { delete departure_.load(std::memory_order_acquire); }

  static Exchange& of(const Request& request) noexcept { return request.exchange_; }

  [[nodiscard]] const RequestHead& head() const noexcept { return head_; }
  [[nodiscard]] virtual std::string_view version() const noexcept { return "HTTP/1.1"; }
  [[nodiscard]] virtual std::optional<Address> peer_address() const = 0;
  [[nodiscard]] virtual const Headers& trailers() const noexcept = 0;

  /// Runs `handler`, and turns its failure into a response. It leaves `response` empty only if it
  /// is cancelled.
  Task<> run_handler(const Handler& handler, Request& request, std::optional<Response>& response);
  /// The same for one that `is_plain`.
  void run_plain_handler(const Handler& handler, Request& request,
                         std::optional<Response>& response);
  /// The response to a handler's exception.
  Response answer_failure(std::exception_ptr exception);
  [[nodiscard]] const std::exception_ptr& failure() const noexcept { return failure_; }
  /// Logs a fault of the program's, unless the client is the cause.
  void log_failure(const leat::detail::Error& error) const;
  /// The request's id, for those lines.
  void set_id(std::string id) noexcept { id_ = std::move(id); }

  [[nodiscard]] std::string_view route() const noexcept { return route_; }
  void set_route(std::string_view pattern) noexcept { route_ = pattern; }

  /// As in `Request`.
  Task<std::string_view> read_some();
  Task<std::string&> gather();
  /// Why the request or its body is not taken, if that is so.
  [[nodiscard]] Refusal refusal() const noexcept;

  /// Whether the handler is to be cancelled if the client leaves. Any other may be half way through
  /// a change.
  [[nodiscard]] bool only_reads() const noexcept {
    return head_.method == "GET" || head_.method == "HEAD";
  }
  void note_departure() noexcept;
  [[nodiscard]] bool client_has_left() const noexcept { return has_left_; }
  Task<> wait_for_departure();
  Task<> wait_for_shutdown();

  void add_observer(std::function<void(const Outcome&)> observer);
  /// Called as the `Request` is destroyed.
  void end() noexcept {
    if (!observers_.empty()) tell_observers();
  }

  Outcome outcome;

 protected:
  /// There is no service for a request that a test has made.
  Exchange(Service* service, const RequestHead& head) noexcept : service_(service), head_(head) {}

  /// The next piece of the body. Empty at the end, and from a `body_refusal` on.
  /// Cancellation: the piece is either delivered or kept.
  virtual Task<std::string_view> next_piece() = 0;
  [[nodiscard]] virtual Refusal body_refusal() const noexcept = 0;

 private:
  /// Notes the status, and logs the handler's failure if that has led to a 500 or over.
  void end_handler(const Response& response);
  /// Overload is routine.
  void log_unless_overloaded() const;
  void check_refusal() const;
  void make_room(std::size_t size);
  void tell_observers() noexcept;

  Service* service_;
  const RequestHead& head_;
  std::string_view route_;
  std::string id_;
  std::exception_ptr failure_;
  std::vector<std::function<void(const Outcome&)>> observers_;

  std::string gathered_;
  Budget::Share share_;
  bool found_no_room_ = false;

  /// The event is made by its first waiter, on any thread. Each side writes one of these two and
  /// then reads the other, so both are sequentially consistent.
  std::atomic<bool> has_left_ = false;
  std::atomic<Event*> departure_ = nullptr;
};

}  // namespace leat::http::detail
