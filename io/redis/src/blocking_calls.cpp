#include "blocking_calls.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>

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

Task<Result<Reply>> BlockingCalls::call(Command command, CommandKind kind) {
  std::vector<std::string_view> words = command.words();
  const std::optional<BlockTime> form = block_time_of(words);
  const std::optional<TimePoint> end = form ? end_of_wait(words[form->index], *form) : std::nullopt;
  const bool is_pop = kind == CommandKind::blocking_pop;
  if (!end) co_return co_await shared_.call(std::move(command), {.keeps_reply = is_pop});
  if (!is_pop) {
    Result<Command> resolved = co_await with_last_ids(words);
    if (!resolved) co_return resolved.failure();
    command = *std::move(resolved);
    words = command.words();
  }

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

/// Replaces each `$` of an XREAD with its stream's last ID. Otherwise each slice would begin at the
/// end anew, and miss what was added between two of them.
Task<Result<Command>> BlockingCalls::with_last_ids(std::vector<std::string_view> words) {
  const std::size_t first = index_of_streams(words);
  const std::size_t streams = (words.size() - first) / 2;
  std::vector<std::string> resolved(words.begin(), words.end());
  for (std::size_t key = first; key < first + streams; ++key) {
    if (words[key + streams] != "$") continue;
    const Result<Reply> last =
        co_await shared_.call(command("XREVRANGE", words[key], "+", "-", "COUNT", 1));
    if (!last) co_return last.failure();
    resolved[key + streams] = last->items().empty() ? "0-0" : (*last)[0][0].text();
  }
  co_return command(resolved);
}

std::unique_ptr<Router> BlockingCalls::take_router() {
  // So that giving it back cannot fail.
  spare_.reserve(most_spare);
  if (spare_.empty()) return std::make_unique<Router>(Router::Sibling(), shared_);
  std::unique_ptr<Router> router = std::move(spare_.back());
  spare_.pop_back();
  return router;
}

}  // namespace leat::detail::redis
