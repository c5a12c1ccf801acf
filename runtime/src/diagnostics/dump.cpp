// Only a loop's own thread may look into its tasks, so a dump asks each loop to write its own part.
// A loop that calls `dump_tasks` writes its part first, and leaves it in the registry until the
// call returns. It stays true for that long, and so two loops that dump at once never wait for each
// other.

#include <algorithm>
#include <new>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/main_task.hpp>
#include <leat/runtime/diagnostics.hpp>

#include "diagnostics/outline.hpp"
#include "diagnostics/running_task.hpp"
#include "diagnostics/task_tree.hpp"
#include "loop/loop.hpp"

namespace leat::detail {
namespace {

/// How long a loop may stand still before a dump gives up on it.
constexpr std::chrono::milliseconds dump_patience{500};
/// How many times that a loop gets which does turn, but has a long queue before the request.
constexpr int most_dump_rounds = 10;

/// `running` is the fiber that asks, if it is this loop's.
std::string describe_loop(Loop& loop, const Fiber* running) {
  const std::vector<TreeEntry> tree = tasks_of(loop);
  const auto count =
      std::count_if(tree.begin(), tree.end(), [](auto& each) { return each.away_on == nullptr; });
  return fmt::format("{} has {} task{}\n{}", loop.listing.name(), count, count == 1 ? "" : "s",
                     describe_tasks(tree, running));
}

/// Keeps this thread's loop's part in the registry, for its own lifetime.
class OwnPart {
 public:
  /// `listing.part` must be set.
  OwnPart(Listing& listing, const Fiber* running) noexcept
      : listing_(listing), expected_hold_(listing.loop.activity) {
    std::string text = "out of memory\n";
    try {
      text = describe_loop(listing.loop, running);
    } catch (const std::bad_alloc&) {
      // Those who wait must still get an answer.
    }
    const std::lock_guard guard(registry_.mutex);
    listing_.part->text = std::move(text);
    registry_.part_written.notify_all();
  }
  OwnPart(const OwnPart&) = delete;
  OwnPart& operator=(const OwnPart&) = delete;

  ~OwnPart() {
    const std::lock_guard guard(registry_.mutex);
    listing_.part.reset();
  }

 private:
  LoopRegistry& registry_ = LoopRegistry::instance();
  Listing& listing_;
  LoopActivity::ExpectedHold expected_hold_;
};

/// A request for one loop's part. It is used under the registry's mutex, and until the part has its
/// text the loop is still listed.
class PartRequest {
 public:
  explicit PartRequest(Listing& listing)
      : listing_(&listing), turns_(listing.loop.activity.turns()) {
    if (!listing.part) listing.part = std::make_shared<DumpPart>();
    part_ = listing.part;
    if (!part_->begun && !std::exchange(listing.posted, true)) listing.loop.post(listing);
  }

  [[nodiscard]] bool answered() const noexcept { return part_->text.has_value(); }

  /// Whether the loop has got anywhere since this was last asked.
  bool worth_waiting_for() noexcept {
    if (answered()) return false;
    const std::uint64_t before = std::exchange(turns_, listing_->loop.activity.turns());
    return part_->begun || turns_ != before;
  }

  [[nodiscard]] std::string text() const {
    if (answered()) return *part_->text;
    const std::string task_name = name_running_task(listing_->loop);
    return fmt::format("{} does not respond{}{}\n", listing_->name(),
                       task_name.empty() ? "" : ": it is held by ", task_name);
  }

 private:
  Listing* listing_;
  std::uint64_t turns_;
  std::shared_ptr<DumpPart> part_;
};

std::string collect_parts() {
  LoopRegistry& registry = LoopRegistry::instance();
  std::unique_lock guard(registry.mutex);
  std::vector<PartRequest> requests;
  for (Listing* listing : registry.in_order()) requests.emplace_back(*listing);

  for (int round = 0; round < most_dump_rounds; ++round) {
    registry.part_written.wait_for(guard, dump_patience, [&] {
      return std::all_of(requests.begin(), requests.end(),
                         [](const PartRequest& request) { return request.answered(); });
    });
    bool hopeful = false;
    for (PartRequest& request : requests) hopeful |= request.worth_waiting_for();
    if (!hopeful) break;
  }

  std::string text;
  for (const PartRequest& request : requests) text += request.text();
  return requests.empty() ? "no loop is running\n" : text;
}

}  // namespace

void Listing::run() noexcept {
  {
    const std::lock_guard guard(LoopRegistry::instance().mutex);
    posted = false;
    if (!part) return;
    part->begun = true;
  }
  const OwnPart written(*this, nullptr);
}

}  // namespace leat::detail

std::string leat::dump_tasks() {
  using namespace detail;
  Loop* const loop = Loop::here();
  if (loop == nullptr) return collect_parts();
  if (loop->virtual_time) return describe_loop(*loop, this_thread.fiber);
  {
    const std::lock_guard guard(LoopRegistry::instance().mutex);
    std::shared_ptr<DumpPart>& part = loop->listing.part;
    if (!part) part = std::make_shared<DumpPart>();
    part->begun = true;
  }
  const OwnPart written(loop->listing, this_thread.fiber);
  return collect_parts();
}
