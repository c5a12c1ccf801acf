#include "support/backend.hpp"

using namespace leat;
using namespace support;

IO_TEST("lines owns a stream that it is given, and yields its lines to the end") {
  Pipe ends = leat::pipe();
  Generator<std::string> generator = lines(std::move(ends.read_end));
  co_await ends.write_end.write("one\r\n\nlast");
  ends.write_end.close();
  Trace got;
  while (auto line = co_await generator.next()) got.push_back(*line);
  CHECK(got == Trace{"one", "", "last"});
}

SIMULATED_TEST("lines borrows an lvalue, and fails past the limit of a line") {
  auto [near, far] = stream_pair(64);
  co_await far.write("ok\ntoo long\n");
  {
    Generator<std::string> generator = lines(near, {.max_line = 4});
    const auto first = co_await generator.next();
    CHECK(first == "ok");
    const auto second = co_await attempt(generator.next());
    CHECK(second.error() == Errc::too_large);
  }
  co_await far.write("still open");
  const std::string rest = co_await read_some(near);
  CHECK(rest == "still open");
}
