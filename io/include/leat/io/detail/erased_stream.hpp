#pragma once

// What is behind an `AnyStream`: each call that a stream may have, or what stands in for it.

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/buffer.hpp>
#include <leat/io/stream.hpp>
#include <leat/runtime/attempt.hpp>

namespace leat::detail {

/// The calls that are not pure stand in for those that a stream lacks.
class ErasedStream {
 public:
  virtual ~ErasedStream() = default;
  virtual Task<Result<std::size_t>> read(std::span<char> room) = 0;
  virtual Task<Result<Buffer>> receive();
  virtual Task<Result<>> write(std::span<const char> bytes) = 0;
  virtual void close() noexcept = 0;

  [[nodiscard]] virtual int native_handle() noexcept = 0;
  [[nodiscard]] virtual std::optional<Address> peer_address() = 0;
  [[nodiscard]] virtual bool is_standard() noexcept = 0;
};

template <class S>
concept HasReceive = requires(S& stream) {
  { stream.receive() } -> AwaitsTo<Buffer>;
};

template <class S>
concept ClosesAtOnce = requires(S& stream) {
  { stream.close() } -> std::same_as<void>;
};

/// `S` is a reference for a stream that is borrowed.
template <class S>
class ErasedStreamOf final : public ErasedStream {
 public:
  explicit ErasedStreamOf(S&& stream) : stream_(std::forward<S>(stream)) {}

  Task<Result<std::size_t>> read([[maybe_unused]] std::span<char> room) override {
    if constexpr (ReadableStream<S>) {
      co_return co_await attempt(stream_.read(room));
    } else {
      co_return Error(Errc::misuse, "read from a stream that can only be written");
    }
  }

  Task<Result<Buffer>> receive() override {
    if constexpr (HasReceive<S>) {
      return receive_directly();
    } else {
      return ErasedStream::receive();
    }
  }

  Task<Result<>> write([[maybe_unused]] std::span<const char> bytes) override {
    if constexpr (WritableStream<S>) {
      co_return co_await attempt(stream_.write(bytes));
    } else {
      co_return Error(Errc::misuse, "write to a stream that can only be read");
    }
  }

  void close() noexcept override {
    if constexpr (ClosesAtOnce<S>) {
      stream_.close();
    } else if constexpr (requires { stream_.abort(); }) {
      stream_.abort();
    }
  }

  [[nodiscard]] int native_handle() noexcept override {
    if constexpr (requires { int{stream_.native_handle()}; }) return stream_.native_handle();
    return -1;
  }

  [[nodiscard]] std::optional<Address> peer_address() override {
    if constexpr (requires { std::optional<Address>(stream_.peer_address()); }) {
      return stream_.peer_address();
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_standard() noexcept override {
    if constexpr (requires { stream_.is_standard(); }) return stream_.is_standard();
    return false;
  }

 private:
  Task<Result<Buffer>> receive_directly() { co_return co_await attempt(stream_.receive()); }

  S stream_;
};

}  // namespace leat::detail
