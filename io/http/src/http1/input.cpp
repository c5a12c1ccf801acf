#include "input.hpp"

#include <new>

#include <leat/runtime/detail/on_exit.hpp>

#include "hold_up.hpp"
#include "prefixed_stream.hpp"

namespace leat::http::detail::http1 {

Task<Input::Arrival> Input::await_more(Deadline& limit) {
  Arrival arrival = add(co_await receive(limit));
  // Bytes may have reached the socket before a busy loop heard of them, so look once more.
  if (arrival == Arrival::late) arrival = add(co_await receive(limit));
  if (arrival == Arrival::bytes && was_held_up(limit)) co_return Arrival::resumed;
  co_return arrival;
}

Task<Received> Input::receive(Deadline& limit) {
  keep_only_pending();
  if (ahead_) return receive_after_reading_ahead(limit);
  return leat::detail::run_with_timeout(&limit, stream_.receive());
}

void Input::keep_only_pending() {
  if (!holds_head_ && pending_.empty()) {
    storage_ = {};
    pending_ = {};
    return;
  }
  // Copying again for each byte that trickles in would take quadratic time.
  if (!holds_head_ && pending_.data() == storage_.copy.data()) return;
  Storage old = std::exchange(storage_, {.buffer = {}, .copy{pending_.begin(), pending_.end()}});
  pending_ = {storage_.copy.data(), storage_.copy.size()};
  if (std::exchange(holds_head_, false)) head_ = std::move(old);
}

Input::Arrival Input::add(Received&& received) {
  if (received && received->timed_out()) return Arrival::late;
  if (!received || received->value().empty()) {
    end(received.failure());
    return Arrival::end;
  }
  Buffer& buffer = received->value();
  if (pending_.empty()) {
    storage_.buffer = std::move(buffer);
    pending_ = storage_.buffer.view();
  } else {
    storage_.copy.insert(storage_.copy.end(), buffer.begin(), buffer.end());
    pending_ = {storage_.copy.data(), storage_.copy.size()};
  }
  return Arrival::bytes;
}

void Input::end(leat::detail::Error failure) noexcept {
  if (!std::exchange(has_ended_, true)) failure_ = std::move(failure);
}

Task<> Input::read_ahead() {
  if (!ahead_) ahead_ = std::make_unique<Ahead>();
  ahead_->idle.reset();
  const leat::detail::OnExit done([this] { ahead_->idle.set(); });
  const Result<Buffer> buffer = co_await attempt(stream_.receive());
  if (!buffer || buffer->empty()) {
    end(buffer.failure());
    co_return;
  }
  ahead_->bytes.erase(0, std::exchange(ahead_->taken, 0)).append(buffer->view());
}

Task<Received> Input::receive_after_reading_ahead(Deadline& limit) {
  while (size_ahead() == 0 && !ahead_->idle.is_set()) {
    const Timed<> waited = co_await timeout(limit, ahead_->idle.wait());
    if (waited.timed_out()) co_return Timed<Buffer>();
  }
  Buffer buffer;
  if (size_ahead() > 0) {
    leat::detail::Block block = leat::detail::take_block();
    if (!block) throw std::bad_alloc();
    const std::size_t size =
        ahead_->bytes.copy(block.get(), leat::detail::block_size, ahead_->taken);
    ahead_->taken += size;
    buffer = Buffer(std::move(block), size);
  } else if (!has_ended_) {
    ahead_.reset();
    co_return co_await receive(limit);
  }
  co_return Timed<Buffer>(std::in_place, [&] { return std::move(buffer); });
}

void Input::release_head() noexcept {
  if (!std::exchange(holds_head_, false)) head_ = {};
}

AnyStream Input::hand_over(AnyStream rest) {
  std::string unused(std::exchange(pending_, {}));
  if (const auto ahead = std::move(ahead_)) unused.append(ahead->bytes, ahead->taken);
  if (unused.empty()) return rest;
  return PrefixedStream(std::move(unused), std::move(rest));
}

}  // namespace leat::http::detail::http1
