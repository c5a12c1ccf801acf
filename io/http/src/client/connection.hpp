#pragma once

// What the client asks of a codec. The pool, redirects, gzip and repeating are above this.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <leat/http/body.hpp>
#include <leat/http/url.hpp>
#include <leat/io/any_stream.hpp>

#include "refusal.hpp"

namespace leat::http::detail {

/// A request as it is to be sent, and the limits on its response.
struct Outgoing {
  std::string method;
  Url url;
  /// None frames the request or concerns the connection. There may be a Host.
  Headers headers{};
  Body body{};
  /// The protocol to ask for, if any. Only HTTP/1.1 can do that.
  std::string upgrade{};

  std::size_t header_size = 0;
  /// What may be held in memory at once.
  std::uint64_t body_size = 0;
  Duration response_time{};
  Duration transfer_time{};
  /// Whether the response's body is read in pieces, and so may have any size and pace.
  bool streams_response = false;

  /// What Content-Length is to say, if there is to be one.
  [[nodiscard]] std::optional<std::uint64_t> announced_length() const noexcept {
    const bool expects_a_body = method == "POST" || method == "PUT" || method == "PATCH";
    return body.length() != 0U || expects_a_body ? body.length() : std::nullopt;
  }
  [[nodiscard]] bool is_answered_with_body(int status) const noexcept {
    return method != "HEAD" && status != 101 && status != 204 && status != 304;
  }

  /// Throws an error that names the request.
  [[noreturn]] void fail(std::error_code code, std::string_view why) const;
  [[noreturn]] void fail(const Refusal& refusal) const { fail(refusal.code(), refusal.reason); }
};

/// How many responses such as 100 and 103 may come before the final one.
inline constexpr int most_interim_responses = 32;

inline constexpr Refusal too_many_interim_responses{
    431, "the server sends one interim response after another"};
inline constexpr Refusal response_too_late{408, "no response within response_time"};
inline constexpr Refusal upload_too_slow{408, "the server took the body too slowly"};

struct ResponseHead {
  int status = 0;
  Headers headers{};
  /// Of the body that really follows, so 0 for HEAD.
  std::optional<std::uint64_t> length{};
};

/// One request on a connection. Destroying it before the end of the response abandons the request.
class ClientExchange : public BodySource {
 public:
  /// Sends the request, and gives the head of the final response. Gives nothing if the connection
  /// or the stream ended without a byte of an answer, and `throw_lost` then says how.
  virtual Task<std::optional<ResponseHead>> send() = 0;
  [[noreturn]] virtual void throw_lost() const = 0;
  /// After nothing was given: whether the server is sure not to have acted on the request, and it
  /// can be sent again.
  [[nodiscard]] virtual bool was_refused() const noexcept { return false; }

  /// After a 101, or a 2xx to CONNECT: the stream, from the first byte after the head.
  virtual AnyStream take_stream() = 0;
};

/// It carries requests one after another, or at once if it `multiplexes`.
class ClientConnection {
 public:
  virtual ~ClientConnection() = default;

  /// How many requests it can carry at once, or 0 if it is to take no more. The pool asks under its
  /// lock, as a request is given the connection and after one has ended.
  [[nodiscard]] virtual std::size_t capacity() const noexcept = 0;
  [[nodiscard]] virtual bool multiplexes() const noexcept { return false; }
  [[nodiscard]] virtual bool is_for_another_loop() const noexcept { return false; }
  /// Whether the server has ended it, or has spoken out of turn, while it was idle.
  virtual Task<bool> is_stale() = 0;
  /// The connection and `request` outlive the result.
  virtual std::unique_ptr<ClientExchange> begin(const Outgoing& request) = 0;
  /// For one whose destructor would leave the closing to another thread: waits for that.
  virtual void close_and_wait() noexcept {}
};

}  // namespace leat::http::detail
