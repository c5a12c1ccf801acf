#pragma once

// TLS reaches the stream beneath it through `Transport`, so that it is compiled once.

#include <concepts>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/buffer.hpp>
#include <leat/io/stream.hpp>
#include <leat/runtime/attempt.hpp>

namespace leat::detail::tls {

class Transport {
 public:
  virtual ~Transport() = default;
  virtual Task<Result<Buffer>> receive() = 0;
  virtual Task<Result<>> write(std::span<const char> bytes) = 0;
  /// Wakes the operations that wait, if the stream has a way to.
  virtual void close() noexcept = 0;

  [[nodiscard]] virtual bool is_owned() const noexcept = 0;
  [[nodiscard]] virtual bool cut_off() const noexcept = 0;
  /// -1 if the stream has no descriptor.
  [[nodiscard]] virtual int native_handle() const noexcept = 0;
  [[nodiscard]] virtual std::optional<Address> peer_address() const = 0;
};

/// `S` is a reference for a stream that is borrowed.
template <class S>
class TransportOf final : public Transport {
 public:
  explicit TransportOf(S&& stream) : stream_(std::forward<S>(stream)) {}

  Task<Result<Buffer>> receive() override {
    // A stream's own `receive` holds no memory while it waits.
    if constexpr (requires {
                    { stream_.receive() } -> AwaitsTo<Buffer>;
                  }) {
      co_return co_await attempt(stream_.receive());
    } else {
      Block block = take_block();
      if (!block) throw std::bad_alloc();
      const auto size = co_await attempt(stream_.read(std::span(block.get(), block_size)));
      if (!size) co_return size.failure();
      co_return Buffer(std::move(block), *size);
    }
  }

  Task<Result<>> write(std::span<const char> bytes) override {
    co_return co_await attempt(stream_.write(bytes));
  }

  void close() noexcept override {
    if constexpr (requires {
                    { stream_.close() } -> std::same_as<void>;
                  }) {
      stream_.close();
    } else if constexpr (requires { stream_.abort(); }) {
      stream_.abort();
    }
  }

  [[nodiscard]] bool is_owned() const noexcept override { return !std::is_reference_v<S>; }

  [[nodiscard]] bool cut_off() const noexcept override {
    if constexpr (requires { stream_.cut_off(); }) return stream_.cut_off();
    return false;
  }

  [[nodiscard]] int native_handle() const noexcept override {
    if constexpr (requires { int{stream_.native_handle()}; }) return stream_.native_handle();
    return -1;
  }

  [[nodiscard]] std::optional<Address> peer_address() const override {
    if constexpr (requires { std::optional<Address>(stream_.peer_address()); }) {
      return stream_.peer_address();
    }
    return std::nullopt;
  }

 private:
  S stream_;
};

template <class S>
std::unique_ptr<Transport> make_transport(S&& stream) {
  return std::make_unique<TransportOf<S>>(std::forward<S>(stream));
}

}  // namespace leat::detail::tls
