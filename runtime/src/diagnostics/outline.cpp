#include "diagnostics/outline.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include <fmt/format.h>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/task_context.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/detail/wait_list.hpp>

#include "diagnostics/place.hpp"
#include "loop/loop.hpp"

namespace leat::detail {
namespace {

/// Tasks that are deeper than this, or that would need more lines, go in a flat list.
constexpr std::size_t deepest_level = 16;
constexpr std::size_t most_tree_lines = 200;
constexpr std::size_t most_lines = 300;

/// What a line says of a task. Its texts are borrowed, since a million tasks may share one line.
struct TaskSummary {
  enum class Doing : std::uint8_t { waiting, running, away };

  Doing doing = Doing::waiting;
  /// Where it is, if it is away.
  std::size_t loop = 0;
  std::string_view label{};
  std::string_view waits_for{};
  std::source_location place{};
  std::source_location spawned_at{};

  /// Files are compared by address, which at worst gives one place two lines.
  [[nodiscard]] auto key() const noexcept {
    const auto file = [](std::source_location of) {
      return reinterpret_cast<std::uintptr_t>(of.file_name());
    };
    return std::tuple(place.line(), spawned_at.line(), file(place), file(spawned_at), doing, loop,
                      waits_for, label);
  }
  bool operator<(const TaskSummary& other) const noexcept { return key() < other.key(); }
};

std::string wording(const TaskSummary& task, std::size_t count) {
  std::string text = count == 1 ? "a task" : fmt::format("each of {} tasks", count);
  if (!task.label.empty()) text += fmt::format(" of {}", task.label);
  if (task.doing == TaskSummary::Doing::waiting) {
    text += fmt::format(" waits for {}", task.waits_for);
  } else if (task.doing == TaskSummary::Doing::away) {
    text += fmt::format(" was sent to loop {}", task.loop);
  } else {
    text += " is running";
  }
  if (task.place.line() != 0) {
    text +=
        fmt::format(" {} {}:{} in {}", task.doing == TaskSummary::Doing::running ? "after" : "at",
                    task.place.file_name(), task.place.line(), task.place.function_name());
  }
  if (task.spawned_at.line() != 0) {
    text += fmt::format(", spawned at {}:{}", task.spawned_at.file_name(), task.spawned_at.line());
  }
  return escape_controls(text);
}

/// Empty unless the task has another owner than its parent, whose line names that one already.
std::string_view name_of_new_owner(const Fiber& fiber) noexcept {
  const TaskOwner* const owner = owner_of(fiber.context());
  const Group* const group = fiber.group();
  const bool inherited = group != nullptr && owner == owner_of(group->parent().context());
  return owner == nullptr || inherited ? std::string_view() : owner->name;
}

/// Tells what tasks are like, in terms of the user's code.
class Summarizer {
 public:
  explicit Summarizer(const Fiber* running) noexcept : running_(running) {}

  TaskSummary summary_of(const TreeEntry& entry) {
    const Fiber& fiber = *entry.fiber;
    TaskSummary summary;
    if (is_users(fiber.spawned_at())) summary.spawned_at = fiber.spawned_at();
    if (entry.away_on != nullptr) {
      summary.doing = TaskSummary::Doing::away;
      summary.loop = entry.away_on->index;
      return summary;
    }
    if (entry.unclaimed) {
      summary.waits_for = "a free loop";
      return summary;
    }
    summary.label = name_of_new_owner(fiber);
    if (&fiber == running_) summary.doing = TaskSummary::Doing::running;
    summary.waits_for = fiber.wait() != nullptr ? describe(*fiber.wait()) : "its turn";
    summary.place = innermost_place(fiber);
    return summary;
  }

 private:
  /// The text lasts as long as the summarizer.
  std::string_view describe(const Wait& wait) {
    const Pin pin(wait.text_owner());
    const std::string_view text = wait.describe();
    const auto known = texts_.find(text);
    return known != texts_.end() ? *known : *texts_.emplace(text).first;
  }

  std::source_location innermost_place(const Fiber& fiber) {
    for (const StackEntry* entry = fiber.top(); entry != nullptr; entry = entry->caller()) {
      const std::source_location place = entry->frame().promise().suspended_at;
      if (is_users(place)) return place;
    }
    return {};
  }

  bool is_users(std::source_location place) {
    if (place.line() == 0) return false;
    const auto [verdict, is_new] = is_users_.try_emplace(place.function_name());
    if (is_new) verdict->second = !is_leats_own(place.function_name());
    return verdict->second;
  }

  const Fiber* running_;
  std::set<std::string, std::less<>> texts_;
  std::unordered_map<const char*, bool> is_users_;
};

/// The tree, with each set of siblings that are alike merged into one line.
class Outline {
 public:
  /// Parents come first.
  void add(const TaskSummary& task, std::size_t depth) {
    path_.resize(depth);
    Line* const parent = depth == 0 ? &tree_ : path_.back();
    Line* const line = parent != nullptr && depth < deepest_level
                           ? count_under(*parent, task, most_tree_lines)
                           : nullptr;
    path_.push_back(line);
    if (line != nullptr) return;
    ++rest_.count;
    deepest_in_rest_ = std::max(deepest_in_rest_, depth + 1);
    if (count_under(rest_, task, most_lines) == nullptr) ++left_out_;
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    print_children(tree_, 0, text);
    if (rest_.count > 0) {
      text += fmt::format("and {} more, down to level {}, without their parents:\n", rest_.count,
                          deepest_in_rest_);
      print_children(rest_, 0, text);
    }
    if (left_out_ > 0) text += fmt::format("- and {} of other kinds\n", left_out_);
    return text;
  }

 private:
  struct Line {
    TaskSummary task;
    std::size_t count = 0;
    /// In the order in which they were first seen.
    std::vector<const Line*> children;
  };

  /// Null if that would take a new line, and there are `limit` already.
  Line* count_under(Line& parent, const TaskSummary& task, std::size_t limit) {
    auto found = lines_.find({&parent, task});
    if (found == lines_.end()) {
      if (lines_.size() >= limit) return nullptr;
      found = lines_.try_emplace({&parent, task}, Line{task, 0, {}}).first;
      parent.children.push_back(&found->second);
    }
    ++found->second.count;
    return &found->second;
  }

  static void print_children(const Line& parent, std::size_t depth, std::string& text) {
    for (const Line* line : parent.children) {
      text += fmt::format("{:{}}- {}\n", "", 2 * depth, wording(line->task, line->count));
      print_children(*line, depth + 1, text);
    }
  }

  std::map<std::pair<const Line*, TaskSummary>, Line> lines_;
  Line tree_;
  Line rest_;
  /// The lines of the latest task and its ancestors. Null for those in `rest_`.
  std::vector<Line*> path_;
  std::size_t deepest_in_rest_ = 0;
  std::size_t left_out_ = 0;
};

}  // namespace

std::string describe_tasks(const std::vector<TreeEntry>& tree, const Fiber* running) {
  Summarizer summarizer(running);
  Outline outline;
  for (const TreeEntry& entry : tree) outline.add(summarizer.summary_of(entry), entry.depth);
  return outline.text();
}

}  // namespace leat::detail
