#pragma once

// A connection takes one request at a time, so its responses are in order.
//
// Invariants:
// - Responses gather in the output while further requests are at hand, and are sent before anything
//   is waited for: input, or a handler.
// - Whatever could be read as the start of a request begins exactly where the last body ended. When
//   that is in doubt, the connection ends.

#include <optional>

#include "body_reader.hpp"
#include "service.hpp"

namespace leat::http::detail {

class Connection {
 public:
  static Task<> serve(Service& service, AnyStream stream);

 private:
  Connection(Service& service, AnyStream& stream);

  /// Skips the blank lines that may come before a request. True if something is left.
  bool request_has_begun() noexcept;
  /// Reads a request and answers it. False if the connection is to end.
  Task<bool> exchange();
  Task<> await_whole_head(Head& head);
  Task<> refuse(const Head& head);
  /// Runs the handler, and turns its failure into a response.
  Task<> ask(Request& request, const BodyReader& body, std::optional<Response>& response);
  Task<> flush_unless_ready(const std::optional<Response>& response);

  Service& service_;
  AnyStream& stream_;
  Service::Member member_;
  Input input_;
  Output output_;
};

}  // namespace leat::http::detail
