#include "farewell.hpp"

#include <leat/io/writer.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::detail::tls {
namespace {

/// A stream for one write, whose failure is no news: the peer has often gone first.
class LastWrite {
 public:
  LastWrite(std::unique_ptr<Transport> transport, Duration limit, bool lingers) noexcept
      : transport_(std::move(transport)), limit_(limit), lingers_(lingers) {}

  Task<> write(std::span<const char> records) { co_await timeout(limit_, send(records)); }

 private:
  Task<> send(std::span<const char> records) {
    const Result<> sent = co_await transport_->write(records);
    while (sent && lingers_) {
      const Result<Buffer> input = co_await transport_->receive();
      if (!input || input->empty()) co_return;
    }
  }

  std::unique_ptr<Transport> transport_;
  Duration limit_;
  bool lingers_;
};

}  // namespace

void bid_farewell(std::unique_ptr<Transport> transport, std::string_view records, Duration limit,
                  bool expects_input) {
  const bool is_owned = transport->is_owned();
  const bool lingers = expects_input && is_owned && transport->native_handle() >= 0;
  LastWrite stream(std::move(transport), limit, lingers);
  // A writer's destructor knows how to finish a send.
  const WriterOptions quiet{.logs_loss = false};
  Writer writer = is_owned ? Writer(std::move(stream), quiet) : Writer(stream, quiet);
  std::ignore = writer.try_write(records);
}

}  // namespace leat::detail::tls
