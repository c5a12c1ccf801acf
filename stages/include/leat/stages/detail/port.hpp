#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <leat/runtime/detail/lock.hpp>
#include <leat/stages/detail/backlog.hpp>
#include <leat/stages/options.hpp>
#include <leat/stages/stats.hpp>

namespace leat::detail {

class Recipe;

/// The way from a stage's templates to its logic, which is compiled once and sees no item types.
///
/// Most pushes and takes change nothing but the queue: no worker needs waking, no clog begins, no
/// sample is due. After each change the logic works out how many such easy ones may follow, and the
/// templates do those inline, for the price of counting down.
class Port {
 public:
  enum class Offer { accepted, full, refused };

  /// Fails with `Errc::misuse` if the options do not make sense.
  Port(StageOptions options, Backlog& plain, std::unique_ptr<Recipe> recipe);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  /// Moves from the item if it is accepted.
  Offer offer(void* item);
  /// As `offer`, but it counts a full queue and throws a refusal.
  bool try_inject(void* item);
  /// True if the request has finished. Otherwise the running fiber waits for it.
  bool start(StageRequest& request);

  void set_next(Port& next);
  void set_backlog(std::unique_ptr<Backlog> backlog);
  void set_on_clogged(std::function<void()> callback);
  /// Fails if `call`, which changes the stage's set-up, would race with its workers.
  void check_can_configure(std::string_view call) const;
  /// Fails if the handler may have moved from an item by the time it throws.
  void check_keeps_items() const;

  /// Whether a handler's exception only says that the stage is stopping.
  [[nodiscard]] bool is_interruption(const std::exception_ptr& exception) const noexcept;
  [[nodiscard]] Error misuse(std::string_view problem) const;

  [[nodiscard]] const std::string& name() const noexcept;
  [[nodiscard]] StageStats stats() const;
  [[nodiscard]] StageState& state() const noexcept { return *state_; }

  // The lock guards the counts, the queue and the state.
  mutable Lock lock;
  std::size_t easy_pushes = 0;
  std::size_t easy_takes = 0;
  /// Items that were finished by an easy take of the next.
  std::uint64_t easy_done = 0;
  /// The `Fifo` that easy pushes and takes use. A stage with keys allows none.
  Backlog& fifo;

 private:
  std::unique_ptr<StageState> state_;
};

template <class In>
Line<In>& line_of(Port& port) noexcept {
  return static_cast<Fifo<In>&>(port.fifo).line;
}

/// False, with the item untouched, if the push needs the stage's logic.
template <class In>
[[gnu::always_inline]] inline bool push_easily(Port& port, In& item) {
  const Guard guard(port.lock);
  if (port.easy_pushes == 0) [[unlikely]] {
    return false;
  }
  --port.easy_pushes;
  line_of<In>(port).push(item);
  return true;
}

}  // namespace leat::detail
