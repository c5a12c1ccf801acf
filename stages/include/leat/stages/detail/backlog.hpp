#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/stages/detail/line.hpp>

namespace leat::detail {

/// A stage's queue, for the code that does not know the type of its items.
/// The stage's lock guards it.
class Backlog {
 public:
  struct Counts {
    std::size_t size;
    /// The items that do not wait for an earlier one with their key.
    std::size_t ready;
    /// How many of those could run at the same time.
    std::size_t independent;
    /// See `Line`.
    std::size_t plain_run;
    std::uint64_t pushed;
  };

  Backlog() = default;
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  virtual ~Backlog() = default;

  [[nodiscard]] virtual Counts counts() noexcept = 0;
  [[nodiscard]] virtual std::optional<TimePoint> oldest() noexcept = 0;

  /// If one of these throws, the item has not been moved from.
  virtual void push(void* item, std::optional<TimePoint> stamp) = 0;
  virtual void push(CallRequest& call) = 0;

  virtual void withdraw(CallRequest& call) noexcept = 0;
  /// Here and in `evict`, the load must be empty.
  virtual void take(Load& load, std::size_t most) = 0;
  /// Says that the worker is done with a load.
  virtual void release(Load& load) noexcept = 0;
  /// See `Line::evict`. With a time, every item must have a stamp.
  virtual void evict(Load& load, std::optional<TimePoint> time) = 0;
};

template <class In>
class Fifo final : public Backlog {
 public:
  Counts counts() noexcept override {
    return {line.size(), line.size(), line.size(), line.plain_run(), line.pushed()};
  }
  std::optional<TimePoint> oldest() noexcept override { return line.oldest(); }

  void push(void* item, std::optional<TimePoint> stamp) override {
    line.push(*static_cast<In*>(item), stamp);
  }
  void push(CallRequest& call) override { line.push(call); }
  void withdraw(CallRequest& call) noexcept override { line.withdraw(call); }

  void take(Load& erased, std::size_t most) override {
    auto& load = static_cast<LoadOf<In>&>(erased);
    load.items.reserve(std::min(most, line.size()));
    line.take(load, most);
  }
  void release(Load& /*load*/) noexcept override {}
  void evict(Load& erased, std::optional<TimePoint> time) override {
    auto& load = static_cast<LoadOf<In>&>(erased);
    load.items.try_reserve(line.size());
    line.evict(load, time);
  }

  Line<In> line;
};

}  // namespace leat::detail
