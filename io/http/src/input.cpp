#include "input.hpp"

namespace leat::http::detail {

Task<Received> Input::receive(Deadline& limit) {
  keep_only_pending();
  return leat::detail::run_with_timeout(&limit, stream_.receive());
}

void Input::keep_only_pending() {
  // Copying again for each byte that trickles in would take quadratic time.
  if (!holds_head_ && !pending_.empty() && pending_.data() == storage_.copy.data()) return;
  Storage old = std::exchange(storage_, {.buffer = {}, .copy{pending_.begin(), pending_.end()}});
  pending_ = {storage_.copy.data(), storage_.copy.size()};
  if (std::exchange(holds_head_, false)) head_ = std::move(old);
}

Input::Arrival Input::add(Received&& received) {
  if (!received) return Arrival::end;
  if (received->timed_out()) return Arrival::late;
  Buffer& buffer = received->value();
  if (buffer.empty()) return Arrival::end;
  if (pending_.empty()) {
    storage_.buffer = std::move(buffer);
    pending_ = storage_.buffer.view();
  } else {
    storage_.copy.insert(storage_.copy.end(), buffer.begin(), buffer.end());
    pending_ = {storage_.copy.data(), storage_.copy.size()};
  }
  return Arrival::bytes;
}

void Input::release_head() noexcept {
  if (!std::exchange(holds_head_, false)) head_ = {};
}

}  // namespace leat::http::detail
