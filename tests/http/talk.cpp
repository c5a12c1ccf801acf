#include "talk.hpp"

namespace support {
namespace {

constexpr auto nowhere = std::string_view::npos;

leat::Task<> send_and_end(leat::MemoryStream& stream, std::string_view bytes) {
  // The server may close first.
  std::ignore = co_await leat::attempt(stream.write(bytes));
  stream.shutdown_write();
}

Answer parse_answer(std::string_view bytes) {
  const std::size_t end = bytes.find("\r\n\r\n");
  REQUIRE(end != nowhere);
  Answer answer{std::stoi(std::string(bytes.substr(9, 3))), std::string(bytes.substr(0, end + 2)),
                std::string(bytes.substr(end + 4))};
  const std::size_t date = answer.head.find("Date: ");
  if (date != nowhere) answer.head.erase(date, answer.head.find('\n', date) + 1 - date);
  return answer;
}

}  // namespace

std::string Answer::header(std::string_view name) const {
  const std::size_t line = head.find(fmt::format("\r\n{}: ", name));
  if (line == nowhere) return {};
  const std::size_t value = line + name.size() + 4;
  return head.substr(value, head.find('\r', value) - value);
}

Answers split_answers(std::string_view bytes) {
  Answers answers;
  while (!bytes.empty()) {
    std::size_t next = bytes.find("HTTP/1.1 ", 1);
    // A reason for a refusal may name the protocol.
    while (next != nowhere && bytes[next - 1] == ' ') next = bytes.find("HTTP/1.1 ", next + 1);
    const std::string_view one = bytes.substr(0, next);
    answers.push_back(parse_answer(one));
    bytes.remove_prefix(one.size());
  }
  return answers;
}

Ints statuses(const Answers& answers) {
  Ints all;
  for (const Answer& answer : answers) all.push_back(answer.status);
  return all;
}

std::string request(std::string_view method_and_target, std::string_view headers) {
  return fmt::format("{} HTTP/1.1\r\nHost: test\r\n{}\r\n", method_and_target, headers);
}

std::string post(std::string_view target, std::string_view body, std::string_view headers) {
  return request(fmt::format("POST {}", target),
                 fmt::format("Content-Length: {}\r\n{}", body.size(), headers))
      .append(body);
}

std::string post_chunks(std::string_view chunks) {
  return request("POST /echo", "Transfer-Encoding: chunked\r\n").append(chunks);
}

http::Router sample_routes() {
  http::Router router;
  router.get("/hello", [](http::Request&) { return http::Response("hello"); });
  router.post("/ignore", [](http::Request&) { return http::Response::error(413); });
  router.post("/echo", [](http::Request& request) -> leat::Task<http::Response> {
    co_return http::Response(co_await request.body());
  });
  router.get("/slow", [](http::Request&) -> leat::Task<http::Response> {
    co_await leat::sleep(1s);
    co_return http::Response("slow");
  });
  return router;
}

void converse(http::Server& server, const Client& client, std::size_t capacity) {
  leat::simulate([&]() -> leat::Task<> {
    auto [near, far] = leat::stream_pair(capacity);
    co_await leat::when_all(server.serve_stream(std::move(far)), client(near));
  });
}

Answers talk(http::Server& server, std::string_view bytes, std::size_t capacity) {
  std::string received;
  const Client client = [&](leat::MemoryStream& stream) -> leat::Task<> {
    received =
        std::get<1>(co_await leat::when_all(send_and_end(stream, bytes), read_to_end(stream)));
  };
  converse(server, client, capacity);
  return split_answers(received);
}

Answers talk(http::Router router, std::string_view bytes, std::size_t capacity) {
  http::Server server(std::move(router));
  return talk(server, bytes, capacity);
}

Answers talk(http::Handler handler, std::string_view bytes, std::size_t capacity) {
  http::Server server(std::move(handler));
  return talk(server, bytes, capacity);
}

Answer ask(http::Handler handler, std::string_view bytes) {
  const Answers answers = talk(std::move(handler), bytes);
  REQUIRE(answers.size() == 1);
  return answers[0];
}

}  // namespace support
