#include "outlet.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <string>

#include <leat/io/detail/polling.hpp>
#include <leat/io/detail/progress_deadline.hpp>
#include <leat/runtime/sleep.hpp>

namespace leat::detail::rpc {
namespace {

using namespace std::chrono_literals;

constexpr char array16_tag = '\xdc';
constexpr char fixarray_length_mask = 0x0f;

bool is_socket(int fd) noexcept {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

}  // namespace

Task<Result<>> Outlet::send(std::span<const char> messages) {
  const Mutex::Guard turn = co_await turn_.lock();
  std::string rest;
  if (std::exchange(first_byte_is_sent_, false)) {
    // The array's length takes the place of its usual one-byte header.
    rest = {'\0', static_cast<char>(messages.front() & fixarray_length_mask)};
    rest.append(messages.begin() + 1, messages.end());
    messages = rest;
  }
  constexpr std::size_t unit = ProgressDeadline::unit;
  if (messages.size() <= unit || !on_progress_ || stream_.peer_address()) {
    co_return co_await attempt(stream_.write(messages));
  }
  while (!messages.empty()) {
    const std::span<const char> piece = messages.first(std::min(unit, messages.size()));
    const Result<> written = co_await attempt(stream_.write(piece));
    if (!written) co_return written;
    messages = messages.subspan(piece.size());
    if (on_progress_) on_progress_();
  }
  co_return {};
}

Task<> Outlet::send_first_byte() {
  const Mutex::Guard turn = co_await turn_.lock();
  if (first_byte_is_sent_) co_return;
  co_await stream_.write(std::span(&array16_tag, 1));
  first_byte_is_sent_ = true;
}

Task<> Outlet::wait_until_peer_has_left() {
  // Most methods end sooner than this, and their peers get the usual bytes.
  co_await sleep(is_socket(stream_.native_handle()) ? Duration(250ms) : Duration::max());
  // A Unix socket tells without being asked.
  if (stream_.peer_address()) co_await send_first_byte();
  // A socket whose input has ended is always readable, so there is no event to wait for.
  PollingPauses pauses(1s);
  while (!has_event(stream_.native_handle())) co_await sleep(pauses.next());
}

}  // namespace leat::detail::rpc
