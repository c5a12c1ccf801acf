#pragma once

// The server reaches its stream through `Transport`, so that it is compiled once.

#include <optional>
#include <span>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/buffer.hpp>
#include <leat/io/detail/stream_extras.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::http::detail {

using Received = Result<Timed<Buffer>>;
using Sent = Result<Timed<>>;

class Transport {
 public:
  virtual ~Transport() = default;
  virtual Task<Received> receive(Deadline& limit) = 0;
  virtual Task<Sent> send(std::span<const char> bytes, Deadline& limit) = 0;
  /// -1 if the stream has no descriptor.
  [[nodiscard]] virtual int native_handle() const noexcept = 0;
  [[nodiscard]] virtual std::optional<Address> peer_address() const = 0;
};

/// `S` is a reference for a stream that is borrowed.
template <class S>
class TransportOf final : public Transport {
 public:
  explicit TransportOf(S&& stream) : stream_(std::forward<S>(stream)) {}

  Task<Received> receive(Deadline& limit) override {
    return leat::detail::run_with_timeout(
        &limit, leat::detail::to_operation(leat::detail::receive_buffer(stream_)));
  }

  Task<Sent> send(std::span<const char> bytes, Deadline& limit) override {
    return leat::detail::run_with_timeout(&limit, leat::detail::to_operation(stream_.write(bytes)));
  }

  [[nodiscard]] int native_handle() const noexcept override {
    return leat::detail::native_handle_of(stream_);
  }

  [[nodiscard]] std::optional<Address> peer_address() const override {
    return leat::detail::peer_address_of(stream_);
  }

 private:
  S stream_;
};

}  // namespace leat::http::detail
