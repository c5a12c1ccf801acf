// Random graphs of stages, with random options, errors and cancellations.

#include <algorithm>
#include <deque>
#include <exception>

#include <leat/stages.hpp>

#include "ledger.hpp"
#include "steps.hpp"

namespace simulation {
namespace {

using Stage = leat::Stage<Item, Item>;

class Graph {
 public:
  explicit Graph(Place& here)
      : frame_(*here.frame),
        dice_(here.dice.roll()),
        tick_(here.world->tick),
        plans_(1 + dice_.below(4)) {
    for (std::size_t index = 0; index < plans_.size(); ++index) add_stage(index);
    std::vector<Stage*> guarded;
    for (std::size_t index = 0; index < plans_.size(); ++index) {
      if (plans_[index].next) stages_[index].set_next(stages_[*plans_[index].next]);
      supervisor_.add(stages_[index]);
      if (plans_[index].options.tuning == leat::Tuning::guarded) guarded.push_back(&stages_[index]);
    }
    if (guarded.size() > 1 && dice_.one_in(3)) supervisor_.share_ceiling(*guarded[0], *guarded[1]);
    tap_.set_next(quick_copy_, slow_copy_);
    supervisor_.add(tap_);
    supervisor_.add(quick_copy_);
    supervisor_.add(slow_copy_);
  }

  leat::Task<> run() {
    const leat::Duration limit = dice_.one_in(4) ? ticks(dice_, 60) : leat::Duration::max();
    const auto body = [&](leat::Scope& scope) {
      for (std::size_t feeder = 0; feeder < 3; ++feeder) {
        scope.spawn_anywhere(&Graph::feed, this, plans_.size() + feeder, dice_.roll());
      }
    };
    try {
      const auto outcome = co_await leat::timeout(limit, supervisor_.run(leat::with_scope(body)));
      // A supervisor that is stopped may still end as if it had drained.
      drained_ = !outcome.timed_out() && limit == leat::Duration::max() && !frame_.is_stopping();
    } catch (const Planned&) {
    }
  }

  void audit() {
    for (std::size_t index = 0; index < plans_.size(); ++index) {
      ledger_.audit(index, stages_[index].stats(), drained_);
    }
    if (!drained_) return;
    expect(on_drains_left_ == 0, "an on_drain did not run once");
    expect(quick_copy_.stats().done == tap_.stats().accepted &&
               slow_copy_.stats().done == tap_.stats().accepted,
           "a next stage missed an output");
  }

 private:
  struct Plan {
    leat::StageOptions options;
    std::optional<std::size_t> next;
    std::size_t odds_of_failure = 0;
    bool retries = false;
  };

  leat::Duration ticks(Dice& dice, std::size_t bound) const {
    return tick_ * static_cast<int>(dice.below(bound));
  }

  leat::StageOptions random_options(bool waits) {
    leat::StageOptions options;
    options.capacity = dice_.pick<std::size_t>({1, 2, 5, 1024});
    options.max_workers = dice_.pick<std::size_t>({1, 2, 5, 40});
    options.min_workers = std::min(dice_.below(4), options.max_workers);
    options.tuning = dice_.one_in(3) ? leat::Tuning::classic : leat::Tuning::guarded;
    if (dice_.one_in(3)) options.runs_on = leat::RunsOn::all_loops;
    if (!waits && dice_.one_in(3)) options.runs_on = leat::RunsOn::threads;
    options.ordered = dice_.one_in(3);
    if (dice_.one_in(4)) options.shed_after = 4 * tick_;
    if (dice_.one_in(3)) options.max_bytes = dice_.pick<std::size_t>({1, 150, 1000});
    return options;
  }

  void add_stage(std::size_t index) {
    Plan& plan = plans_[index];
    const bool waits = !dice_.one_in(3);
    const bool batched = dice_.one_in(3);
    plan.options = random_options(waits);
    plan.odds_of_failure = dice_.pick<std::size_t>({10, 200, SIZE_MAX});
    if (batched || !dice_.one_in(4)) plan.next = dice_.below(plans_.size());

    plan.retries = dice_.one_in(3);
    if (plan.retries) {
      plan.odds_of_failure = 4;
      plan.options.retry = {
          .attempts = 1 + dice_.below(3), .backoff = tick_, .patience = 9 * tick_};
      if (waits && dice_.one_in(2)) plan.options.timeout = 4 * tick_;
    }

    const auto make = [&](auto handler) { stages_.emplace_back(plan.options, handler); };
    const leat::BatchOptions batch{.size = 1 + dice_.below(6),
                                   .linger = ticks(dice_, 4),
                                   .bytes = dice_.pick<std::size_t>({100, SIZE_MAX})};
    if (batched && waits) {
      make(leat::batched(batch,
                         [=, this](std::span<Item> all) { return handle_waiting(index, all); }));
    } else if (batched) {
      make(leat::per_worker([=, this] {
        return leat::batched(batch, [=, this](std::span<Item> all) { return handle(index, all); });
      }));
    } else if (waits && plan.next && dice_.one_in(4)) {
      make([=, this](Item& item) { return handle_yielding(index, item); });
    } else if (waits && plan.retries) {
      make([=, this](Item& item) -> leat::Task<std::optional<Item>> {
        co_return only(co_await handle_waiting(index, std::span(&item, 1)));
      });
    } else if (waits) {
      make([=, this](Item item) -> leat::Task<std::optional<Item>> {
        co_return only(co_await handle_waiting(index, std::span(&item, 1)));
      });
    } else {
      make([=, this](Item& item) { return only(handle(index, std::span(&item, 1))); });
    }

    Stage& stage = stages_.back();
    const bool keyed = !plan.options.ordered && dice_.one_in(3);
    if (keyed) stage.key_by([](const Item& item) { return item.key; });
    if (dice_.one_in(3)) stage.weigh_by([](const Item& item) { return *item.seed % 100; });
    add_on_error(stage, plan);
    if (dice_.one_in(3)) {
      ++on_drains_left_;
      stage.on_drain([this]() -> leat::Task<> {
        --on_drains_left_;
        for (int item = 0; item < 4; ++item) co_await tap_.inject(item);
      });
    }
    stage.on_drop([this](Item item) { ledger_.dropped(item); });
    ledger_.add_stage({plan.options.max_workers, keyed, plan.retries});
  }

  void add_on_error(Stage& stage, const Plan& plan) {
    const bool may_await = plan.options.runs_on != leat::RunsOn::threads;
    if (!plan.retries) {
      if (!dice_.one_in(4)) stage.on_error([](std::exception_ptr /*error*/) {});
    } else if (may_await && dice_.one_in(2)) {
      stage.on_error([this](const std::exception_ptr& /*error*/, Item& item) -> leat::Task<> {
        ledger_.failed(item);
        co_await tap_.inject(item.key);
      });
    } else {
      stage.on_error(
          [this](const std::exception_ptr& /*error*/, Item& item) { ledger_.failed(item); });
    }
  }

  /// Each attempt at an item has luck of its own.
  Dice dice_for(const Item& item) {
    return Dice(*item.seed + static_cast<std::uint64_t>(ledger_.runs(item) - 1));
  }

  leat::Generator<Item> handle_yielding(std::size_t index, Item& item) {
    Ledger::Stay stay(ledger_, index, std::span(&item, 1));
    Dice dice = dice_for(item);
    while (item.hops_left > 0 && dice.one_in(2)) {
      Item output = make_item(dice, item.hops_left - 1, {.stage = *plans_[index].next});
      Entry& entry = *output.entry;
      co_yield std::move(output);
      ledger_.accepted(entry);
    }
    finish(index, std::span(&item, 1), {}, dice, stay);
  }

  static std::optional<Item> only(std::vector<Item> items) {
    return items.empty() ? std::nullopt : std::optional(std::move(items.front()));
  }

  Item make_item(Dice& dice, int hops_left, Entry entry) {
    return {ledger_.open(entry), std::make_unique<std::uint64_t>(dice.roll()), hops_left,
            static_cast<int>(dice.below(4))};
  }

  leat::Task<> feed(std::size_t stream, std::uint64_t seed) {
    Dice dice(seed);
    const std::size_t odds_of_pause = dice.pick<std::size_t>({2, 10, 100});
    for (std::size_t left = dice.below(dice.pick<std::size_t>({5, 15, 60})); left > 0; --left) {
      if (dice.one_in(odds_of_pause)) co_await leat::sleep(ticks(dice, 8));
      co_await send(dice, 3, stream);
    }
  }

  /// Puts a new item into any stage, in any way.
  leat::Task<> send(Dice& dice, int hops_left, std::optional<std::size_t> stream) {
    const std::size_t target = dice.below(plans_.size());
    const bool is_call = dice.one_in(5);
    const leat::Duration patience = dice.one_in(3) ? ticks(dice, 5) : leat::Duration::max();
    Item item = make_item(dice, hops_left, {.stage = target, .stream = stream, .is_call = is_call});
    Entry& entry = *item.entry;
    if (is_call) {
      (void)co_await leat::attempt(leat::timeout(patience, stages_[target].call(std::move(item))));
      co_return;
    }
    const auto sent =
        co_await leat::attempt(leat::timeout(patience, stages_[target].inject(std::move(item))));
    if (sent && !sent->timed_out()) ledger_.accepted(entry);
  }

  void send_without_waiting(Dice& dice, int hops_left, bool may_block) {
    const std::size_t target = dice.below(plans_.size());
    Item item = make_item(dice, hops_left, {.stage = target});
    Entry& entry = *item.entry;
    if (may_block) {
      stages_[target].blocking_inject(std::move(item));
    } else if (!stages_[target].try_inject(std::move(item))) {
      return;
    }
    ledger_.accepted(entry);
  }

  std::vector<Item> handle(std::size_t index, std::span<Item> items) {
    Ledger::Stay stay(ledger_, index, items);
    Dice dice = dice_for(items.front());
    const int hops_left = items.front().hops_left;
    while (hops_left > 0 && dice.one_in(4)) {
      send_without_waiting(dice, hops_left - 1,
                           plans_[index].options.runs_on == leat::RunsOn::threads);
    }
    return finish(index, items, make_outputs(index, items), dice, stay);
  }

  leat::Task<std::vector<Item>> handle_waiting(std::size_t index, std::span<Item> items) {
    Ledger::Stay stay(ledger_, index, items);
    // Made now, so that they are numbered in the order of their inputs.
    std::vector<Item> outputs = make_outputs(index, items);
    Dice dice = dice_for(items.front());
    const int hops_left = items.front().hops_left;
    if (dice.one_in(2)) co_await leat::sleep(ticks(dice, 6));
    if (dice.one_in(50)) leat::note_overload(ticks(dice, 5));
    while (hops_left > 0 && dice.one_in(4)) co_await send(dice, hops_left - 1, std::nullopt);
    co_return finish(index, items, std::move(outputs), dice, stay);
  }

  std::vector<Item> make_outputs(std::size_t index, std::span<Item> items) {
    const Plan& plan = plans_[index];
    const bool has_calls = std::any_of(items.begin(), items.end(),
                                       [](const Item& item) { return item.entry->is_call; });
    // Only on one loop do handlers start in the order of their items, and only the first time.
    const bool in_order =
        !plan.retries && plan.options.ordered && plan.options.runs_on == leat::RunsOn::loop;
    std::vector<Item> outputs;
    for (const Item& item : items) {
      if (!has_calls && (!plan.next || item.hops_left <= 0)) continue;
      Dice dice(~*item.seed);
      outputs.push_back(make_item(dice, item.hops_left - 1,
                                  {.stage = plan.next.value_or(0),
                                   .stream = in_order ? std::optional(index) : std::nullopt}));
      outputs.back().for_next = !item.entry->is_call;
    }
    return outputs;
  }

  std::vector<Item> finish(std::size_t index, std::span<Item> items, std::vector<Item> outputs,
                           Dice& dice, Ledger::Stay& stay) {
    if (dice.one_in(plans_[index].odds_of_failure)) {
      stay.failed = items.size();
      if (plans_[index].retries && dice.one_in(2)) {
        throw dice.one_in(2) ? leat::Overloaded() : leat::Overloaded(ticks(dice, 5));
      }
      throw Planned();
    }
    stay.finished = items.size();
    for (const Item& output : outputs) output.entry->is_output = output.for_next;
    return outputs;
  }

  const Frame& frame_;
  bool drained_ = false;
  Dice dice_;
  leat::Duration tick_;
  std::vector<Plan> plans_;
  Ledger ledger_;
  std::deque<Stage> stages_;
  int on_drains_left_ = 0;
  /// Where `on_drain` and an awaited `on_error` put items.
  leat::Stage<int, int> tap_{{.capacity = 1}, [](int item) { return item; }};
  leat::Stage<int> quick_copy_{{}, [](int /*item*/) {}};
  leat::Stage<int> slow_copy_{{.capacity = 1, .max_workers = 1},
                              [this](int /*item*/) { return leat::sleep(tick_); }};
  // Scans come often, so that workers retire while items flow.
  leat::Supervisor supervisor_{{.scan_interval = 10 * tick_, .quiet_scans = 1}};
};

}  // namespace

leat::Task<> run_graph(Place& here) {
  Graph graph(here);
  co_await leat::finally(graph.run(), [&] { graph.audit(); });
}

}  // namespace simulation
