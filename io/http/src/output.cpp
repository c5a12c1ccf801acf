#include "output.hpp"

#include <array>

#include <leat/io/detail/progress_deadline.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::http::detail {

using leat::detail::ProgressDeadline;

void Output::append_slowly(std::string_view bytes) {
  overflow_ += fill_block(bytes);
}

std::string_view Output::fill_block(std::string_view bytes) {
  if (bytes.empty()) return bytes;
  if (!block_) block_ = leat::detail::take_block();
  if (!block_) throw std::bad_alloc();
  const std::size_t copied = bytes.copy(block_.get() + size_, capacity - size_);
  size_ += copied;
  return bytes.substr(copied);
}

Task<> Output::flush(std::string_view tail) {
  tail = fill_block(tail);
  const leat::detail::Block block = std::move(block_);
  const std::string overflow = std::exchange(overflow_, {});
  std::array<std::string_view, 3> parts{{{block.get(), std::exchange(size_, 0)}, overflow, tail}};

  // It stays set unless the end is reached, which covers cancellation too.
  if (std::exchange(broken_, true)) co_return;
  for (std::string_view& rest : parts) {
    while (!rest.empty()) {
      const std::string_view slice = rest.substr(0, ProgressDeadline::unit);
      ProgressDeadline progress(transfer_time_);
      progress.start(stream_.native_handle());
      const auto sent = co_await attempt(timeout(progress.limit(), stream_.write(slice)));
      if (!sent || sent->timed_out()) co_return;
      rest.remove_prefix(slice.size());
    }
  }
  broken_ = false;
}

}  // namespace leat::http::detail
