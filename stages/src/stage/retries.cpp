#include "stage/retries.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace leat::detail {

CallRequest* Retries::any_call() noexcept {
  return calls_.empty() ? nullptr : &static_cast<CallRequest&>(calls_.front());
}

void Retries::move(RetryChain& chain, std::list<RetryChain>& to,
                   std::list<RetryChain>::iterator before) noexcept {
  if (chain.list == &waiting_) chain.entry = calendar_.extract(chain.appointment);
  to.splice(before, *std::exchange(chain.list, &to), chain.position);
}

RetryChain& Retries::adopt(std::list<RetryChain>& fresh, RetryChain* chain) noexcept {
  std::list<Retry> retries = std::move(fresh.back().retries);
  if (chain == nullptr) {
    chain = &fresh.back();
    chain->retries.clear();
    chain->list = &fresh;
    chain->position = std::prev(fresh.end());
    move(*chain, claimed_, claimed_.end());
    ++chains_;
  } else {
    fresh.pop_back();
  }
  retries.remove_if([](const Retry& retry) { return retry.items.empty(); });
  for (const Retry& retry : retries) {
    for (const Retry::Item& item : retry.items) {
      ++items_;
      bytes_ += item.weight;
      if (item.call == nullptr) continue;
      item.call->key = chain;
      item.call->set_state(CallRequest::State::postponed);
      calls_.push_back(*item.call);
    }
  }
  chain->retries.splice(chain->retries.begin(), retries);
  return *chain;
}

void Retries::schedule(RetryChain& chain) noexcept {
  move(chain, claimed_, claimed_.end());
  if (chain.retries.empty()) return move(chain, spent_, spent_.end());
  // At the front, so that the halves of a batch are finished before anything else is begun.
  const std::optional<TimePoint> due = chain.retries.front().due;
  if (!due) return move(chain, ready_, ready_.begin());
  move(chain, waiting_, waiting_.end());
  chain.entry.key() = *due;
  chain.entry.mapped() = &chain;
  chain.appointment = calendar_.insert(std::move(chain.entry));
}

TimePoint Retries::release(TimePoint time) noexcept {
  while (!calendar_.empty() && calendar_.begin()->first <= time) {
    move(*calendar_.begin()->second, ready_, ready_.end());
  }
  return calendar_.empty() ? TimePoint::max() : calendar_.begin()->first;
}

RetryChain& Retries::claim() noexcept {
  RetryChain& chain = ready_.front();
  move(chain, claimed_, claimed_.end());
  return chain;
}

Tries Retries::take(RetryChain& chain, Worker& worker) {
  Retry& retry = chain.retries.front();
  Inputs& inputs = worker.inputs;
  inputs.calls.reserve(retry.items.size());
  inputs.weights.reserve(retry.items.size());
  worker.reserve_inputs(retry.items.size());
  while (!retry.items.empty()) {
    const Retry::Item& item = retry.items.front();
    worker.unbox_input(item.box.get());
    if (item.call != nullptr) inputs.calls.push_back({worker.inputs_left() - 1, item.call});
    inputs.weights.push_back(item.weight);
    if (retry.is_repeat) ++repeated_;
    remove(retry, retry.items.begin());
  }
  const Tries tries = retry.tries;
  chain.retries.pop_front();
  return tries;
}

void Retries::end(RetryChain& chain) noexcept {
  --chains_;
  if (chain.list == &waiting_) calendar_.erase(chain.appointment);
  chain.list->erase(chain.position);
}

void Retries::remove(Retry& retry, std::list<Retry::Item>::iterator item) noexcept {
  --items_;
  bytes_ -= item->weight;
  if (item->call != nullptr) static_cast<QueueEntry*>(item->call)->unlink();
  retry.items.erase(item);
}

void Retries::withdraw(CallRequest& call) noexcept {
  auto& chain = *static_cast<RetryChain*>(call.key);
  for (Retry& retry : chain.retries) {
    const auto item = std::ranges::find(retry.items, &call, &Retry::Item::call);
    if (item == retry.items.end()) continue;
    call.withdrawn_item = std::move(item->box);
    remove(retry, item);
  }
  const auto emptied =
      chain.retries.remove_if([](const Retry& each) { return each.items.empty(); });
  if (emptied > 0 && chain.list != &claimed_) schedule(chain);
}

bool Retries::evict_one(Worker& carrier) noexcept {
  if (ready_.empty() && waiting_.empty()) return false;
  RetryChain& chain = ready_.empty() ? waiting_.front() : ready_.front();
  Retry& retry = chain.retries.front();
  try {
    carrier.reserve_inputs(1);
    carrier.unbox_input(retry.items.front().box.get());
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // The caller sees that no item came out.
  }
  remove(retry, retry.items.begin());
  if (retry.items.empty()) chain.retries.pop_front();
  if (chain.retries.empty()) end(chain);
  return true;
}

}  // namespace leat::detail
