#pragma once

// The client's side of the tests. It works on raw bytes, and shares no code with the server.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <leat/http.hpp>

#include "support/backend.hpp"

namespace http = leat::http;

namespace support {

struct Answer {
  int status = 0;
  /// The status line and the headers, without the date.
  std::string head;
  /// As it was sent, so with the sizes of its chunks.
  std::string body;

  /// Empty if there is none.
  [[nodiscard]] std::string header(std::string_view name) const;
  bool operator==(const Answer&) const = default;
};
using Answers = std::vector<Answer>;

/// Cuts at each status line, so that one which a fault lets into a body or header shows too.
Answers split_answers(std::string_view bytes);
Ints statuses(const Answers& answers);

/// A request with that first line, a Host header, and `headers`, which end with CRLF.
std::string request(std::string_view method_and_target, std::string_view headers = "");
std::string post(std::string_view target, std::string_view body, std::string_view headers = "");
std::string post_chunks(std::string_view chunks);

/// GET /hello, POST /echo, POST /ignore, and GET /slow, which takes a second.
http::Router sample_routes();

using Client = std::function<leat::Task<>(leat::MemoryStream&)>;

/// Runs `client` against `server` on virtual time, with that many bytes in flight at most.
void converse(http::Server& server, const Client& client, std::size_t capacity = 65'536);

/// Sends `bytes`, ends the stream, and gives all the answers.
Answers talk(http::Server& server, std::string_view bytes, std::size_t capacity = 65'536);
Answers talk(http::Router router, std::string_view bytes, std::size_t capacity = 65'536);
Answers talk(http::Handler handler, std::string_view bytes, std::size_t capacity = 65'536);
/// The same, for a request that must get exactly one.
Answer ask(http::Handler handler, std::string_view bytes);

}  // namespace support
