#pragma once

#include <leat/http/response.hpp>

#include "output.hpp"
#include "parser.hpp"

namespace leat::http::detail {

/// A response, framed for the request that it answers.
class Reply {
 public:
  /// `may_keep_alive` is false if the server will end the connection whatever the two sides ask.
  Reply(const Head& request, const Response& response, bool may_keep_alive) noexcept;

  [[nodiscard]] bool keeps_alive() const noexcept { return keeps_alive_; }
  /// Whether the handler has left a producer to run, which may read the request.
  [[nodiscard]] static bool is_streamed(const Response& response) noexcept {
    return static_cast<bool>(response.producer_);
  }

  /// Appends the head, and the body if it is at hand and fits. Otherwise it gives false, and
  /// `send_body` comes next. That fails as the producer does.
  [[nodiscard]] bool append_to(Output& output) const;
  Task<> send_body(Output& output) const;

 private:
  void append_head(Output& output) const;
  Task<> produce(Output& output) const;

  const Response& response_;
  bool is_http_1_0_;
  /// Whether the headers describe a body, and whether one follows them.
  bool describes_body_;
  bool sends_body_;
  std::optional<std::uint64_t> length_;
  bool keeps_alive_;
};

}  // namespace leat::http::detail
