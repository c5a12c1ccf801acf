#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <leat/io/bytes.hpp>
#include <leat/io/detail/erased_stream.hpp>

namespace leat {

/// Any stream, behind one type. Each call promises what that stream's own does, cancellation
/// included. One that is empty or was moved from fails with `Errc::closed`.
class AnyStream {
 public:
  AnyStream() = default;

  /// Borrows an lvalue, and owns an rvalue. A stream may lack `read` or `write`, and that call then
  /// fails with `Errc::misuse`.
  template <class S>
    requires(!std::same_as<S, AnyStream> && (ReadableStream<S> || WritableStream<S>))
  explicit(std::is_reference_v<S>) AnyStream(S&& stream)
      : stream_(new detail::ErasedStreamOf<S>(std::forward<S>(stream))),
        owns_stream_(!std::is_reference_v<S>) {}

  /// Waits for at least one byte, and gives how many were put in `room`: 0 at the end.
  detail::Fallible<std::size_t> read(MutableBytes room [[clang::lifetimebound]])
      [[clang::lifetimebound]];
  /// Like `read`, but gives a `Buffer`. It holds none while it waits, if the stream has `receive`.
  detail::Fallible<Buffer> receive() [[clang::lifetimebound]];
  /// Writes all of `bytes`.
  detail::Fallible<> write(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]];

  /// Calls the stream's `close` or, where that would have to be awaited, its `abort`.
  void close() noexcept;

  /// The stream's descriptor, or -1 if it has none.
  [[nodiscard]] int native_handle() const noexcept;
  /// Empty if the stream has no `peer_address`.
  [[nodiscard]] std::optional<Address> peer_address() const;
  /// True for the process's standard input, output and error.
  [[nodiscard]] bool is_standard() const noexcept;
  /// False if the stream is borrowed, or there is none.
  [[nodiscard]] bool owns_stream() const noexcept { return stream_ && owns_stream_; }

 private:
  std::unique_ptr<detail::ErasedStream> stream_;
  bool owns_stream_ = false;
};

}  // namespace leat
