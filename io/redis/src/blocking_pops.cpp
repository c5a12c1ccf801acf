#include "blocking_pops.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>

#include "command_table.hpp"

namespace leat::detail::redis {
namespace {

/// Empty for a word that the server will refuse.
std::optional<TimePoint> end_of_wait(std::string_view word, BlockTime form) {
  double amount = 0;
  const char* const end = word.data() + word.size();
  const auto [rest, error] = std::from_chars(word.data(), end, amount);
  if (error != std::errc() || rest != end || !(amount >= 0)) return std::nullopt;
  if (amount == 0) return TimePoint::max();
  const std::chrono::duration<double> seconds(form.in_milliseconds ? amount / 1000 : amount);
  return Delay(seconds).after(now());
}

std::string next_slice(Duration left, BlockTime form) {
  // Some servers round a shorter time down to zero, which means for ever.
  constexpr Milliseconds shortest(2);
  constexpr Milliseconds longest(100);
  const auto count = std::clamp(std::chrono::ceil<Milliseconds>(left), shortest, longest).count();
  return form.in_milliseconds ? std::to_string(count) : fmt::format("0.{:03}", count);
}

}  // namespace

Task<Result<Reply>> BlockingPops::call(Command command) {
  std::vector<std::string_view> words = command.words();
  const std::optional<BlockTime> form = block_time_of(words);
  const std::optional<TimePoint> end = form ? end_of_wait(words[form->index], *form) : std::nullopt;
  if (!end) co_return co_await shared_.call(std::move(command), {.keeps_reply = true});

  tie_.check(calls_ > 0, "a leat::redis::Client");
  std::unique_ptr<Router> router = take_router();
  ++calls_;
  const OnExit leave([&] {
    --calls_;
    if (spare_.size() < most_spare) spare_.push_back(std::move(router));
  });
  while (true) {
    const Duration left = std::min(*end - now(), shared_.options().timeout / 4);
    const std::string slice = next_slice(left, *form);
    words[form->index] = slice;
    Result<Reply> reply = co_await router->call(redis::command(words), {.keeps_reply = true});
    if (!reply || !reply->is_nil() || now() >= *end) co_return reply;
  }
}

std::unique_ptr<Router> BlockingPops::take_router() {
  // So that giving it back cannot fail.
  spare_.reserve(most_spare);
  if (spare_.empty()) return std::make_unique<Router>(Router::Sibling(), shared_);
  std::unique_ptr<Router> router = std::move(spare_.back());
  spare_.pop_back();
  return router;
}

}  // namespace leat::detail::redis
