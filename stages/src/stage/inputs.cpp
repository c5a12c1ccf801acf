#include <algorithm>
#include <numeric>

#include <leat/stages/detail/inputs.hpp>

namespace leat::detail {

void Inputs::add_stamp(TimePoint stamp) {
  stamps.push_back(stamp);
}

void Inputs::make_room_for_weights(std::size_t count) {
  weights.reserve(count);
}

std::size_t Inputs::add_weights(std::span<const std::size_t> run) noexcept {
  weights.insert(weights.end(), run.begin(), run.end());
  return std::reduce(run.begin(), run.end());
}

std::size_t Inputs::bytes() const noexcept {
  return std::reduce(weights.begin(), weights.end());
}

std::span<const Inputs::Call> Inputs::calls_from(std::size_t index) const noexcept {
  return {std::ranges::lower_bound(calls, index, {}, &Call::index), calls.end()};
}

void Inputs::make_room_for(const CallRequest& call, std::size_t most_items) {
  if (call.since) stamps.push_back(*call.since);
  if (calls.size() == calls.capacity()) calls.reserve(2 * calls.size() + 1);
  if (call.weight) weights.reserve(most_items);
}

void Inputs::note_call(CallRequest& call, std::size_t index) noexcept {
  calls.push_back({index, &call});
  if (call.weight) weights.push_back(*call.weight);
}

}  // namespace leat::detail
