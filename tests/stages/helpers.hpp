#pragma once

// What many tests of stages need.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <numeric>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <leat/stages.hpp>

#include "support/tasks.hpp"

namespace support {

/// 0, 1, ..., count - 1.
inline Ints first(int count) {
  Ints numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

inline Ints sorted(Ints numbers) {
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

inline leat::StageOptions fixed(std::size_t workers, std::size_t capacity = 1024) {
  return {.name = "fixed", .capacity = capacity, .min_workers = workers, .max_workers = workers};
}

/// A handler that waits for `delay`.
inline auto takes(leat::Duration delay) {
  return [delay](int /*item*/) { return leat::sleep(delay); };
}

/// A handler or callback that keeps what it is given.
inline auto collect(Ints& items) {
  return [&items](int item) { items.push_back(item); };
}

inline void ignore(int /*item*/) {}

inline void ignore_error(const std::exception_ptr& /*error*/) {}

inline int identity(int item) {
  return item;
}

template <class Out>
leat::Task<> feed(leat::Stage<int, Out>& stage, int count) {
  for (int item = 0; item < count; ++item) co_await stage.inject(item);
}

inline bool is_balanced(const leat::StageStats& stats) {
  return stats.accepted == stats.done + stats.failed + stats.dropped && stats.queued == 0 &&
         stats.workers == 0 && stats.busy == 0 && stats.blocked == 0;
}

inline bool says(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool any_says(const Trace& lines, std::string_view part) {
  return std::any_of(lines.begin(), lines.end(), [&](auto& line) { return says(line, part); });
}

/// The message of the `Errc::misuse` that `call` throws, or nothing.
template <class Call>
std::string misuse_in(Call call) {
  try {
    (void)call();
  } catch (const std::system_error& error) {
    if (error.code() == leat::Errc::misuse) return error.what();
  }
  return {};
}

/// Counts how many handlers of one loop run at once.
class Overlap {
 public:
  leat::Task<> stay(leat::Duration delay) {
    peak = std::max(peak, ++present);
    co_await leat::sleep(delay);
    --present;
  }

  std::size_t present = 0;
  std::size_t peak = 0;
};

}  // namespace support

using namespace support;
