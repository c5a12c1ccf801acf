#include "last_records.hpp"

#include <leat/io/writer.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::detail::tls {
namespace {

/// A stream for one write, which then discards input until the peer closes. The socket's own closer
/// would not do: it ends as soon as the peer has the bytes, and so lets the process exit too early.
class WriteThenAwaitClose {
 public:
  WriteThenAwaitClose(AnyStream transport, Duration limit) noexcept
      : transport_(std::move(transport)), limit_(limit) {}

  Task<> write(std::span<const char> records) {
    co_await transport_.write(records);
    co_await timeout(limit_, discard_input());
  }

  [[nodiscard]] int native_handle() const noexcept { return transport_.native_handle(); }

 private:
  Task<> discard_input() {
    while (true) {
      const Result<Buffer> input = co_await attempt(transport_.receive());
      if (!input || input->empty()) co_return;
    }
  }

  AnyStream transport_;
  Duration limit_;
};

}  // namespace

void send_last_records(AnyStream transport, std::string_view records, Duration time_to_close) {
  // A failure is no news: the peer has often gone first.
  const WriterOptions quiet{.logs_loss = false};
  const bool awaits_close =
      time_to_close > Duration::zero() && transport.owns_stream() && transport.native_handle() >= 0;
  if (awaits_close) transport = WriteThenAwaitClose(std::move(transport), time_to_close);
  std::ignore = Writer(std::move(transport), quiet).try_write(records);
}

}  // namespace leat::detail::tls
