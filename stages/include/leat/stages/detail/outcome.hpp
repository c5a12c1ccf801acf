#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/stages/detail/parcel.hpp>
#include <leat/stages/detail/signature.hpp>

namespace leat::detail {

using Claims = std::span<const Load::Claim>;

/// Takes the first of `claims` off if it is for item `index`, and returns it; otherwise null.
inline const Load::Claim* take_claim(Claims& claims, std::size_t index) noexcept {
  if (claims.empty() || claims.front().index != index) return nullptr;
  return std::exchange(claims, claims.subspan(1)).data();
}

/// Sends what a handler made of the items at the front of a load to where it belongs: to their
/// callers, into the parcel, or to `on_error`.
template <class In, class Out>
class Outcome {
 public:
  /// `calls` are those among the `count` items.
  Outcome(const Port& port, LoadOf<In>& load, ParcelOf<Out>& parcel, std::size_t count,
          Claims calls) noexcept
      : port_(port), load_(load), parcel_(parcel), count_(count), calls_(calls) {}

  void succeed() const noexcept {
    for (const Load::Claim& claim : calls_) claim.call->succeeded = true;
  }

  /// For one item. The parcel has room for an output.
  template <class Result>
  void succeed(Result&& result) const {
    if constexpr (is_filter<std::remove_cvref_t<Result>, Out>) {
      if (result) return succeed(*std::forward<Result>(result));
      if (!calls_.empty()) {
        calls_.front().call->error = port_.misuse("the handler filtered out the item of a call");
      }
    } else if (calls_.empty()) {
      parcel_.items.push(std::forward<Result>(result));
    } else {
      result_of(calls_.front()).put(std::forward<Result>(result));
    }
    succeed();
  }

  /// For a batch.
  template <class Results>
  void succeed_all(Results results) const {
    if (!calls_.empty() && results.size() != count_) {
      port_.misuse("a batch that has calls in it needs one output for each item").raise();
    }
    parcel_.items.reserve(results.size());
    Claims calls = calls_;
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (const Load::Claim* claim = take_claim(calls, index)) {
        result_of(*claim).put(Out(std::move(results[index])));
      } else {
        parcel_.items.push(std::move(results[index]));
      }
    }
    succeed();
  }

  /// Called while the handler's exception is being handled. Rethrows it if nobody takes it.
  [[gnu::noinline]] void fail(const Hooks<In>& hooks) const {
    const std::exception_ptr exception = std::current_exception();
    if (port_.is_interruption(exception)) {
      load_.interrupted = count_;
      throw;
    }
    load_.interrupted = 0;
    load_.failed += count_;
    for (const Load::Claim& claim : calls_) claim.call->error = Error(exception);
    if (calls_.size() == count_) return;

    if (hooks.on_item_error) {
      Claims calls = calls_;
      for (std::size_t index = 0; index < count_; ++index) {
        if (take_claim(calls, index) != nullptr) continue;
        hooks.on_item_error(exception, load_.items.items()[index]);
      }
    } else if (hooks.on_error) {
      hooks.on_error(exception);
    } else {
      throw;
    }
  }

 private:
  static Slot<Out>& result_of(const Load::Claim& claim) noexcept {
    return static_cast<CallFor<Out>*>(claim.call)->result;
  }

  const Port& port_;
  LoadOf<In>& load_;
  ParcelOf<Out>& parcel_;
  std::size_t count_;
  Claims calls_;
};

}  // namespace leat::detail
