#pragma once

// The server reaches its stream through `Transport`, so that it is compiled once.

#include <new>
#include <optional>
#include <span>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/buffer.hpp>
#include <leat/io/stream.hpp>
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
    return leat::detail::run_with_timeout(&limit, leat::detail::to_operation(next_buffer()));
  }

  Task<Sent> send(std::span<const char> bytes, Deadline& limit) override {
    return leat::detail::run_with_timeout(&limit, leat::detail::to_operation(stream_.write(bytes)));
  }

  [[nodiscard]] int native_handle() const noexcept override {
    if constexpr (requires { int{stream_.native_handle()}; }) {
      return stream_.native_handle();
    } else {
      return -1;
    }
  }

  [[nodiscard]] std::optional<Address> peer_address() const override {
    if constexpr (requires { std::optional<Address>(stream_.peer_address()); }) {
      return stream_.peer_address();
    } else {
      return std::nullopt;
    }
  }

 private:
  /// A stream's own `receive` holds no memory while it waits.
  auto next_buffer() {
    if constexpr (requires {
                    { stream_.receive() } -> leat::detail::AwaitsTo<Buffer>;
                  }) {
      return stream_.receive();
    } else {
      return read_buffer();
    }
  }

  Task<Buffer> read_buffer() {
    leat::detail::Block block = leat::detail::take_block();
    if (!block) throw std::bad_alloc();
    const std::size_t size =
        co_await stream_.read(std::span(block.get(), leat::detail::block_size));
    co_return Buffer(std::move(block), size);
  }

  S stream_;
};

}  // namespace leat::http::detail
