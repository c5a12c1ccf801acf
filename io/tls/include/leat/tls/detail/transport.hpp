#pragma once

// TLS reaches the stream beneath it through `Transport`, so that it is compiled once.

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/buffer.hpp>
#include <leat/io/detail/stream_extras.hpp>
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

  Task<Result<Buffer>> receive() override { co_return co_await attempt(receive_buffer(stream_)); }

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

  [[nodiscard]] bool cut_off() const noexcept override { return is_cut_off(stream_); }

  [[nodiscard]] int native_handle() const noexcept override { return native_handle_of(stream_); }

  [[nodiscard]] std::optional<Address> peer_address() const override {
    return peer_address_of(stream_);
  }

 private:
  S stream_;
};

template <class S>
std::unique_ptr<Transport> make_transport(S&& stream) {
  return std::make_unique<TransportOf<S>>(std::forward<S>(stream));
}

}  // namespace leat::detail::tls
