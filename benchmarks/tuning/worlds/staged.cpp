#include "staged.hpp"

#include <chrono>
#include <deque>
#include <stdexcept>
#include <vector>

#include <leat/stages.hpp>

#include "service.hpp"

namespace tuning::worlds {
namespace {

struct Item {
  double arrival;
  std::uint64_t number;
};

class StagedRun {
 public:
  StagedRun(const World& world, leat::Tuning rule)
      : world_(world), service_(world), arrivals_(world) {
    for (std::size_t i = 0; i < world.stages; ++i) {
      leat::StageOptions options{.name = fmt::format("client-{}", i), .tuning = rule};
      if (world.setup == Setup::threads) {
        options.runs_on = leat::RunsOn::threads;
        stages_.emplace_back(options, [this](Item item) { handle_on_thread(item); });
      } else {
        stages_.emplace_back(options, [this](const Item& item) { return handle(item); });
      }
      stages_.back().on_error([](const std::exception_ptr& /*error*/) {});
      stages_.back().on_drop([](Item /*item*/) {});
    }
  }

  leat::Task<double> run(const std::function<void(const Moment&)>& watch) {
    leat::Supervisor supervisor;
    for (Stage& stage : stages_) supervisor.add(stage);
    const auto load = [this] {
      return leat::with_scope([this](auto& scope) { return feed(scope); });
    };
    co_await leat::when_any(keep_time(watch), answer(), supervisor.run(load));
    co_return score_;
  }

 private:
  using Stage = leat::Stage<Item>;
  using Replies = leat::Channel<Outcome>;

  [[nodiscard]] double now() const {
    return std::chrono::duration<double>(leat::now() - start_).count() / world_.unit;
  }
  [[nodiscard]] leat::Duration length_of(double time) const {
    return std::chrono::ceil<leat::Duration>(
        std::chrono::duration<double>(std::min(time, 2 * world_.length) * world_.unit));
  }
  [[nodiscard]] leat::TimePoint at(double time) const { return start_ + length_of(time); }

  leat::Task<> keep_time(const std::function<void(const Moment&)>& watch) {
    for (double time = 1; watch && time < world_.length; ++time) {
      co_await leat::sleep_until(at(time));
      Moment moment{.time = time, .score = score_};
      for (const Stage& stage : stages_) {
        const leat::StageStats stats = stage.stats();
        moment.ceiling += stats.ceiling;
        moment.busy += stats.busy;
        moment.queued += stats.queued;
      }
      watch(moment);
    }
    co_await leat::sleep_until(at(world_.length));
  }

  /// Drives the service, and passes its replies to the handlers.
  leat::Task<> answer() {
    while (true) {
      next_reply_.reset(at(service_.next_time()));
      co_await leat::sleep_until(next_reply_);
      while (at(service_.next_time()) <= leat::now()) {
        if (const auto reply = service_.advance())
          (void)replies_[reply->id]->try_send(reply->outcome);
      }
    }
  }

  /// A request that is under way, and is cancelled if it is left that way.
  class Exchange {
   public:
    Exchange(StagedRun& run, Item item)
        : run_(run), item_(item), id_(run.service_.request(run.now(), item.number)) {
      run.replies_.resize(std::max(run.replies_.size(), id_ + 1));
      run.replies_[id_] = &reply;
      run.reschedule();
    }
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange() {
      if (ended_ || reply.size() > 0) return;
      run_.service_.cancel(run_.now(), id_);
      run_.reschedule();
    }

    void end(Outcome outcome) {
      ended_ = true;
      run_.score_ += worth(run_.world_, outcome, item_.arrival, run_.now());
      if (outcome == Outcome::refusal) {
        if (run_.world_.setup == Setup::overload_thrown) throw leat::Overloaded();
        if (run_.world_.setup == Setup::overload_noted) leat::note_overload();
      }
      if (outcome != Outcome::success) throw std::runtime_error("the backend failed");
    }

    Replies reply{1};

   private:
    StagedRun& run_;
    Item item_;
    Service::Id id_;
    bool ended_ = false;
  };

  void reschedule() {
    const leat::TimePoint next = at(service_.next_time());
    if (next < next_reply_.time()) next_reply_.reset(next);
  }

  leat::Task<> handle(Item item) {
    Exchange exchange(*this, item);
    const std::optional<Outcome> outcome = co_await exchange.reply.receive();
    exchange.end(*outcome);
  }

  // A simulation runs one thread at a time, so this needs no lock.
  void handle_on_thread(Item item) {
    Exchange exchange(*this, item);
    exchange.end(*exchange.reply.blocking_receive());
  }

  leat::Task<> feed(leat::Scope& scope) {
    if (world_.load == Load::backlog) {
      for (Stage& stage : stages_) scope.spawn(&StagedRun::keep_full, this, std::ref(stage));
    } else if (world_.load == Load::callers) {
      for (std::size_t i = 0; i < arrivals_.callers(); ++i) {
        scope.spawn(&StagedRun::keep_calling, this, std::ref(stages_[i % stages_.size()]));
      }
    } else {
      while (true) {
        const double arrival = arrivals_.next();
        if (at(arrival) > leat::now()) co_await leat::sleep_until(at(arrival));
        Stage& stage = stages_[count_ % stages_.size()];
        if (world_.timeout > 0) {
          scope.spawn(&StagedRun::call, this, std::ref(stage), Item{arrival, count_++});
        } else {
          co_await stage.inject({arrival, count_++});
        }
      }
    }
  }

  leat::Task<> keep_full(Stage& stage) {
    while (true) co_await stage.inject({0, count_++});
  }

  leat::Task<> keep_calling(Stage& stage) {
    while (true) {
      co_await leat::sleep(length_of(arrivals_.think()));
      co_await call(stage, {now(), count_++});
    }
  }

  leat::Task<> call(Stage& stage, Item item) {
    (void)co_await leat::timeout(length_of(world_.timeout), leat::attempt(stage.call(item)));
  }

  const World& world_;
  leat::TimePoint start_ = leat::now();
  Service service_;
  Arrivals arrivals_;
  leat::Deadline next_reply_;
  /// Where the reply to each request goes, by its id.
  std::vector<Replies*> replies_;
  std::uint64_t count_ = 0;
  double score_ = 0;
  std::deque<Stage> stages_;
};

}  // namespace

double score_of_stages(const World& world, leat::Tuning rule,
                       const std::function<void(const Moment&)>& watch) {
  return leat::simulate([&]() -> leat::Task<double> {
    // Probes follow the clock, so the time of the start is part of the luck.
    co_await leat::sleep(std::chrono::milliseconds(1370 * (world.seed % 1000)));
    StagedRun run(world, rule);
    co_return co_await run.run(watch);
  });
}

}  // namespace tuning::worlds
