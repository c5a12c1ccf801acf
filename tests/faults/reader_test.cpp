#include "flood.hpp"
#include "shortage.hpp"
#include "support/backend.hpp"

using faults::Flood;
using faults::kib;
using faults::MemoryCap;
using faults::mib;

SIMULATED_TEST("an endless line is refused soon after max_line, in bounded memory") {
  Flood flood("", "x");
  const MemoryCap cap(13 * mib);
  leat::Reader in(flood);
  const auto line = co_await leat::attempt(in.read_line());
  CHECK(line.error() == leat::Errc::too_large);
  CHECK(flood.taken <= 8 * mib);
}

SIMULATED_TEST("a frame past max_frame is refused on its length alone") {
  Flood flood(std::string("\x01\0\0\x01", 4), "x");
  const MemoryCap cap(64 * kib);
  leat::Reader in(flood);
  const auto frame = co_await leat::attempt(in.read_frame());
  CHECK(frame.error() == leat::Errc::too_large);
  CHECK(flood.taken == 4);
}

SIMULATED_TEST("a frame takes memory as it arrives, and not as it is announced") {
  auto ends = leat::stream_pair();
  co_await ends.first.write("\x01\0\0\0 and little more");
  const MemoryCap cap(64 * kib);
  leat::Reader in(ends.second);
  const auto frame = co_await leat::timeout(1s, in.read_frame());
  CHECK(frame.timed_out());
}
