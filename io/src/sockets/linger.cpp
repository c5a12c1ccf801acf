#include "linger.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <chrono>

#include <leat/io/detail/operations.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_silence = 2s;
constexpr Duration longest_linger = 30s;

bool has_unacknowledged_output(int fd) noexcept {
  int size = 0;
  return ioctl(fd, SIOCOUTQ, &size) == 0 && size > 0;
}

Task<> discard_input(std::shared_ptr<OpenFile> file) {
  const Handle socket(new Descriptor(Descriptor::Kind::tcp, file->fd, nullptr));
  while (true) {
    auto input = co_await timeout(longest_silence, attempt(Receive(socket.get())));
    if (input.timed_out() || !input.value()) co_return;
    if (!input.value()->empty()) continue;
    // After `shutdown` this end is of our own making, and the peer may send more.
    if (!file->input_ended.load(std::memory_order_relaxed)) co_return;
    if (!has_unacknowledged_output(file->fd)) co_return;
    // No event says when the peer has it all.
    co_await sleep(10ms);
  }
}

}  // namespace

Task<> linger(const std::shared_ptr<OpenFile>& file) {
  char byte = 0;
  const bool peer_has_ended = !file->input_ended.load(std::memory_order_relaxed) &&
                              recv(file->fd, &byte, 1, MSG_DONTWAIT) == 0;
  if (!peer_has_ended) co_await timeout(longest_linger, discard_input(file));
}

}  // namespace leat::detail
