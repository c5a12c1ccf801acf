#include "output.hpp"

#include <array>

#include "limited_write.hpp"

namespace leat::http::detail::http1 {

using leat::detail::ProgressDeadline;

bool Output::append_probe_byte() {
  if (probe_bytes_.empty()) return false;
  append(probe_bytes_.substr(0, 1));
  probe_bytes_.remove_prefix(1);
  return true;
}

void Output::take_block() {
  block_ = leat::detail::take_block();
  if (!block_) throw std::bad_alloc();
}

[[gnu::noinline]] void Output::append_slowly(std::string_view bytes) {
  overflow_ += fill_block(bytes);
}

std::string_view Output::fill_block(std::string_view bytes) {
  if (bytes.empty()) return bytes;
  if (!block_) take_block();
  const std::size_t copied = bytes.copy(block_.get() + size_, capacity - size_);
  size_ += copied;
  return bytes.substr(copied);
}

Task<> Output::await_turn() {
  if (!flushed_) flushed_ = std::make_unique<Event>();
  while (flushing_) {
    flushed_->reset();
    co_await flushed_->wait();
  }
}

Task<> Output::flush(std::string_view tail) {
  if (flushing_) co_await await_turn();
  tail = fill_block(tail);
  const leat::detail::Block block = std::move(block_);
  const std::string overflow = std::exchange(overflow_, {});
  std::array<std::string_view, 3> parts{{{block.get(), std::exchange(size_, 0)}, overflow, tail}};
  if (broken_) co_return;

  flushing_ = true;
  bool sent_all = false;
  const leat::detail::OnExit done([&] {
    flushing_ = false;
    broken_ = !sent_all;
    if (flushed_) flushed_->set();
  });
  for (std::string_view& rest : parts) {
    while (!rest.empty()) {
      const std::string_view slice = rest.substr(0, ProgressDeadline::unit);
      LimitedWrite write(stream_, slice, transfer_time_);
      const leat::detail::Error failure = co_await write;
      timed_out_ = write.timed_out();
      if (failure) co_return;
      rest.remove_prefix(slice.size());
    }
  }
  sent_all = true;
}

}  // namespace leat::http::detail::http1
