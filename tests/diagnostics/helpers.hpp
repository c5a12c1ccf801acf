#pragma once

#include <algorithm>
#include <atomic>
#include <string>
#include <string_view>
#include <thread>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "support/loops.hpp"

using namespace support;

inline std::size_t count_of(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

/// Blocks the thread until `done()`. Only a failing test waits for the limit.
template <class Done>
void block_until(Done done) {
  const auto limit = std::chrono::steady_clock::now() + 20s;
  while (!done() && std::chrono::steady_clock::now() < limit) std::this_thread::sleep_for(1ms);
}

/// As diagnostics print a place.
#define PLACE(line) fmt::format("{}:{}", __FILE__, line)
#define CHECK_SAYS(text, part) CHECK_MESSAGE(count_of(text, part) > 0, text)
