// A loop that is held cannot say by what, and having it note that in advance would tax every task
// switch. So this reads the running fiber from outside, and believes only what it reads twice alike
// within one turn of the loop.

#include "diagnostics/running_task.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include <fmt/format.h>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/main_task.hpp>
#include <leat/runtime/detail/task_context.hpp>
#include <leat/runtime/detail/text.hpp>

#include "diagnostics/peek.hpp"
#include "diagnostics/place.hpp"
#include "loop/loop.hpp"

namespace leat::detail {
namespace {

constexpr std::size_t longest_name = 512;
/// Links that are stale may form a circle.
constexpr int most_links = 256;

/// What a `std::source_location` points to. GCC and Clang both fix this layout, since they emit it.
struct PlaceRecord {
  const char* file;
  const char* function;
  unsigned line;
  unsigned column;
};

struct UsersPlace {
  std::string file_and_line;
  std::string function;
};

std::optional<UsersPlace> peek_users_place(std::source_location place) {
  const Peeked<PlaceRecord> record(std::bit_cast<const void*>(place));
  if (!record) return std::nullopt;
  std::string function = peek_text(record->function, longest_name);
  if (is_leats_own(function)) return std::nullopt;
  return UsersPlace{fmt::format("{}:{}", peek_text(record->file, longest_name), record->line),
                    std::move(function)};
}

/// Gathers a task's name from its fiber and then, for what that lacks, from those above it.
class TaskNameReader {
 public:
  explicit TaskNameReader(const Fiber* running) {
    const Fiber* next = running;
    const TaskOwner* owner = nullptr;
    while (links_left_-- > 0) {
      const Peeked<Fiber> fiber(next);
      if (!fiber) break;
      const Peeked<FiberEnvironment> environment(fiber->environment());
      if (!environment) break;
      const Peeked<TaskContext> context(environment->context);
      const TaskOwner* const its_owner = context ? context->owner : nullptr;
      if (next == running) owner = its_owner;
      // What lies above a worker is the supervisor's, and would point away from the handler.
      if (its_owner != owner) break;
      look_at(*fiber);
      const Peeked<Group> group(environment->group);
      if (!group) break;
      next = &group->parent();
    }
    look_at(owner);
  }

  [[nodiscard]] std::string text() const { return label_ + place_ + spawn_; }

 private:
  void look_at(const Fiber& fiber) {
    for (const StackEntry* next = fiber.top(); place_.empty() && links_left_-- > 0;) {
      const Peeked<StackEntry> entry(next);
      if (!entry || entry->failed() || entry->unwound()) break;
      look_at_frame(entry->frame());
      next = entry->caller();
    }
    // A branch of a timeout or a race is part of the task above it.
    if (spawn_seen_ || std::bit_cast<const void*>(fiber.spawned_at()) == nullptr) return;
    spawn_seen_ = true;
    if (const auto place = peek_users_place(fiber.spawned_at())) {
      spawn_ = ", spawned at " + place->file_and_line;
    }
  }

  void look_at_frame(std::coroutine_handle<PromiseBase> frame) {
    const Peeked<PromiseBase> promise(&frame.promise());
    if (!promise) return;
    if (const auto place = peek_users_place(promise->suspended_at)) {
      place_ = fmt::format(" after {} in {}", place->file_and_line, place->function);
    }
  }

  void look_at(const TaskOwner* address) {
    const Peeked<TaskOwner> owner(address);
    if (!owner) return;
    label_ = " of " + peek_text(owner->name.data(), std::min(owner->name.size(), longest_name));
  }

  int links_left_ = most_links;
  bool spawn_seen_ = false;
  std::string label_;
  std::string place_;
  std::string spawn_;
};

std::string peek_running_task(const Loop& loop) {
  const Peeked<const Fiber*> running(loop.activity.running_fiber());
  if (!running || *running == nullptr) return {};
  const Peeked<const MainFiber*> main(&loop.main);
  const std::string details = TaskNameReader(*running).text();
  if (main && *running == *main) return "the main task" + details;
  return details.empty() ? "" : "a task" + details;
}

}  // namespace

std::string name_running_task(const Loop& loop) {
  const std::uint64_t turns = loop.activity.turns();
  constexpr int tries = 4;
  std::string before = peek_running_task(loop);
  for (int count = 0; count < tries; ++count) {
    std::string name = peek_running_task(loop);
    if (!loop.activity.at_work() || loop.activity.turns() != turns) break;
    if (name == before) return escape_controls(name);
    before = std::move(name);
  }
  return {};
}

}  // namespace leat::detail
