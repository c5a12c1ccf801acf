#include <leat/runtime/detail/promise_state.hpp>

namespace leat::detail {

void PromiseState::add_copy() noexcept {
  const Guard guard(lock_);
  ++copies_;
  ever_copied_ = true;
}

void PromiseState::remove_copy(const void* copy) noexcept {
  const Guard guard(lock_);
  --copies_;
  if (awaited_copy_ == copy) awaited_copy_ = nullptr;
  serve();
}

void PromiseState::move_copy(const void* from, const void* to) noexcept {
  const Guard guard(lock_);
  if (awaited_copy_ == from) awaited_copy_ = to;
}

void PromiseState::await_through(const void* copy) noexcept {
  const Guard guard(lock_);
  awaited_copy_ = copy;
}

bool PromiseState::start(Taker& taker) noexcept {
  const Guard guard(lock_);
  if (taken_ || !takers_.empty()) {
    taker.outcome = Taker::Outcome::second_wait;
    return true;
  }
  if (complete(taker)) return true;
  takers_.park(taker);
  return false;
}

bool PromiseState::failed(const Taker& taker) const noexcept {
  return taker.outcome != Taker::Outcome::settled || error_;
}

Error PromiseState::error(const Taker& taker) const {
  if (taker.outcome == Taker::Outcome::settled) return error_;
  if (taker.outcome == Taker::Outcome::abandoned) {
    return {Errc::closed, "wait for a promise whose other copies were all destroyed unset"};
  }
  return {Errc::misuse, "second wait for a promise, whose result is delivered once"};
}

bool PromiseState::complete(Taker& taker) noexcept {
  if (settled_) {
    taken_ = true;
    return true;
  }
  // One that was never copied can only be meant to be set through a reference.
  const bool only_the_waiter = copies_ == 1 && awaited_copy_ != nullptr && ever_copied_;
  if (copies_ > 0 && !only_the_waiter) return false;
  taker.outcome = Taker::Outcome::abandoned;
  return true;
}

void PromiseState::serve() noexcept {
  if (!takers_.empty() && complete(takers_.front())) takers_.wake_all();
}

}  // namespace leat::detail
