#pragma once

// A session moves bytes between an engine and a transport.
//
// Invariants:
// - Only the holder of `reading_` receives, and only the holder of `writing_` sends.
// - What the transport delivers is fed to the engine before the next cancellation point, and what
//   the engine decrypts reaches the caller before it. So a cancelled read loses nothing.
// - Records are numbered, so once one is taken from the engine and not sent, no other may follow.
// - Once `closed_` is set the transport is not touched, since a borrowed stream may be gone.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/mutex.hpp>
#include <leat/tls/stream.hpp>

#include "engine.hpp"

namespace leat::detail::tls {

/// The failure of a stream that has no session.
Error not_open();

/// The static coroutines keep their session alive, so that a stream may be destroyed while they
/// wait. Those of a stream that has none are given null.
class Session {
 public:
  using Pointer = std::shared_ptr<Session>;

  /// A server has no `host`.
  Session(std::shared_ptr<const Context> context, AnyStream transport, std::string host = {});

  /// For a client, before the handshake.
  void offer_alpn(const std::vector<std::string>& names) { engine_.offer_alpn(names); }

  static Task<Result<leat::tls::Stream>> handshake(Pointer self);
  static Task<Result<std::size_t>> read(Pointer self, std::span<char> room);
  static Task<Result<Buffer>> receive(Pointer self);
  static Task<Result<>> write(Pointer self, std::span<const char> bytes);
  static Task<Result<>> shutdown_write(Pointer self);
  static Task<> close(Pointer self);
  void abort() noexcept;
  /// For the stream's destructor. It sends close_notify, unless an operation is under way.
  void leave() noexcept;

  [[nodiscard]] const SSL* native() const noexcept { return engine_.native(); }
  [[nodiscard]] bool cut_off() const noexcept { return input_ == Input::cut_off; }
  [[nodiscard]] int native_handle() const noexcept;
  [[nodiscard]] const std::optional<Address>& peer_address() const noexcept { return peer_; }

 private:
  enum class Input : unsigned char { open, cut_off, dropped };
  enum class Output : unsigned char { open, torn, ended };

  /// Keeps other loops out for the length of an operation: OpenSSL's state is for one thread.
  class ActiveOperation {
   public:
    explicit ActiveOperation(Session& session) noexcept : session_(session) {
      session_.tie_.check(session_.active_operations_ > 0, "a leat::tls::Stream");
      ++session_.active_operations_;
    }
    ActiveOperation(const ActiveOperation&) = delete;
    ActiveOperation& operator=(const ActiveOperation&) = delete;
    ~ActiveOperation() { --session_.active_operations_; }

   private:
    Session& session_;
  };

  template <class Room>
  static Task<Result<typename Room::Value>> read_into(Pointer self, Room room);

  Task<Result<>> exchange_handshake();
  /// Feeds the engine what the transport gave, or notes its end. Any other failure is returned.
  Error take(Result<Buffer> input) noexcept;
  /// Waits for the rest of a message that `Engine::is_mid_message` tells of.
  Task<Result<>> finish_message();
  /// Sends the engine's output. Needs the turn to write.
  Task<Result<>> flush();
  /// Sends the alert with which the engine answered some input.
  Task<> send_alert();
  Task<Result<>> end_output();

  [[nodiscard]] bool is_server() const noexcept { return SSL_is_server(native()) == 1; }
  /// Why nothing more can be read, or written. These are empty if more can, and at a clean end.
  [[nodiscard]] Error read_failure(std::string_view call) const;
  [[nodiscard]] Error write_failure() const;
  [[nodiscard]] Error error(std::error_code code, std::string_view call,
                            std::string_view why = {}) const;

  Engine engine_;
  AnyStream transport_;
  std::string host_;
  std::optional<Address> peer_;
  Mutex reading_;
  Mutex writing_;
  Event input_came_;
  LoopTie tie_;
  std::size_t active_operations_ = 0;
  Error send_error_;
  Input input_ = Input::open;
  Output output_ = Output::open;
  bool has_read_ = false;
  bool closed_ = false;
};

}  // namespace leat::detail::tls
