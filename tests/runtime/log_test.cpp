#include <thread>

#include "support/tasks.hpp"

using namespace support;

using leat::log::Level;

TEST_CASE("the log writes what is at or above its level") {
  const CapturedLog log(Level::info);
  leat::log::debug("hidden");
  leat::log::info("{} + {}", 1, 2);
  leat::log::error("{}", "{not a format}");
  leat::log::set_level(Level::off);
  leat::log::error("hidden");
  CHECK(log.lines == Trace{"info: 1 + 2", "error: {not a format}"});
}

TEST_CASE("text in a message cannot start a line or drive a terminal") {
  const CapturedLog log;
  leat::log::warning("{}", "a\r\nb\x1b[2J");
  leat::log::warning("{}", "a\xc2\x85-\xc2\x9b-\xc2\xa0");
  CHECK(log.lines == Trace{R"(warning: a\x0d\nb\x1b[2J)", "warning: a\\u0085-\\u009b-\xc2\xa0"});
}

TEST_CASE("a message keeps its UTF-8, and bytes that are not UTF-8 are escaped") {
  const CapturedLog log;
  leat::log::warning("{}", "caf\xc3\xa9 \xff \xe2\x82");
  CHECK(log.lines == Trace{"warning: caf\xc3\xa9 \\xff \\xe2\\x82"});
}

TEST_CASE("calls to a sink do not overlap") {
  const CapturedLog log;
  const auto write = [] {
    for (int line = 0; line < 1000; ++line) leat::log::warning("line");
  };
  {
    const std::jthread other(write);
    write();
  }
  CHECK(log.lines.size() == 2000);
}

TEST_CASE("a sink that logs or throws does not harm the caller") {
  const CapturedLog restores_the_sink;
  int calls = 0;
  leat::log::set_sink([&](Level, std::string_view) {
    ++calls;
    leat::log::warning("expected: from inside a sink");
    throw std::runtime_error("expected");
  });
  leat::log::warning("expected: for a sink that throws");
  CHECK(calls == 1);
}
