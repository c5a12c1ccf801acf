#pragma once

// Each request is a task of its own. Beside them run the session's reader and writer, and a task
// that keeps the connection's time limits. All are on one loop.

#include <memory>
#include <optional>
#include <vector>

#include <leat/runtime/rate_limiter.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/runtime/semaphore.hpp>

#include "server/service.hpp"
#include "server_stream.hpp"
#include "session.hpp"

namespace leat::http::detail::http2 {

class ServerConnection final : public Session {
 public:
  /// What a client's first bytes begin with. No request of HTTP/1 does.
  static constexpr std::string_view start_of_preface = "PRI * HTTP/2.0";

  /// Serves `stream`, of which `first_bytes` have been read. It ends after the last handler, and
  /// lets go of the stream before that if the client has gone.
  static Task<> serve(Service& service, Service::Member& member, AnyStream& stream,
                      std::string_view first_bytes);

  [[nodiscard]] const std::optional<Address>& peer_address() const noexcept { return peer_; }
  /// A handler may outlive its stream, so a limit on streams alone would not bound the handlers.
  Semaphore::Acquire await_turn() noexcept { return handlers_.acquire(); }
  /// Needs the lock.
  void count_reset() noexcept;
  /// Sends the GOAWAY that names the last stream. The connection ends when those have.
  void take_no_more_streams() noexcept;

 private:
  /// A graceful stop first warns the client, and takes the requests that were on their way.
  enum class Phase { serving, warned, finishing };

  ServerConnection(Service& service, Service::Member& member, AnyStream& stream);

  void on_new_stream(std::int32_t id) override;
  void on_settings() noexcept override { has_preface_ = true; }
  void on_ping_answered() noexcept override;
  void after_input() override;

  Task<> run(Scope& scope, std::string_view first_bytes);
  Task<> run_stream(std::unique_ptr<ServerStream> stream);
  /// Returns only if the client has gone.
  Task<> listen();

  Task<> enforce_time_limits();
  void check_time_limits() noexcept;
  void send_first_goaway() noexcept;
  /// When the client will have been idle, or in the middle of its headers, for too long.
  [[nodiscard]] TimePoint timeout_time() const noexcept;
  void check_by(TimePoint time) noexcept;

  Service& service_;
  AnyStream& stream_;
  const std::optional<Address> peer_;
  Scope* scope_ = nullptr;
  Semaphore handlers_;
  RateLimiter resets_;

  std::size_t tasks_ = 0;
  Event has_no_tasks_;
  TimePoint idle_since_ = now();

  /// When `enforce_time_limits` next checks. A drain brings it forward.
  Deadline& next_check_;
  Phase phase_ = Phase::serving;
  TimePoint end_of_warning_ = TimePoint::max();
  bool has_preface_ = false;
  /// The stream whose headers have come only in part, or 0 for the preface, and since when.
  std::optional<std::int32_t> awaited_head_ = 0;
  TimePoint awaited_since_ = now();

  /// Those that have no task yet.
  std::vector<std::unique_ptr<ServerStream>> arriving_;
};

}  // namespace leat::http::detail::http2
