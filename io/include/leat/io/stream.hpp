#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <leat/runtime/detail/bound.hpp>

namespace leat {

namespace detail {

template <class A, class T>
concept AwaitsTo = Awaitable<A> && std::same_as<typename Awaited<A>::type, T>;

}  // namespace detail

/// Has `Task<std::size_t> read(std::span<char>)`, or another awaitable of that result. It waits for
/// at least one byte, and gives 0 at the end. If it is cancelled, it has taken no bytes.
template <class S>
concept ReadableStream = requires(S& stream, std::span<char> room) {
  { stream.read(room) } -> detail::AwaitsTo<std::size_t>;
};

/// Has `Task<> write(std::span<const char>)`, or another awaitable of nothing. It writes all.
template <class S>
concept WritableStream = requires(S& stream, std::span<const char> bytes) {
  { stream.write(bytes) } -> detail::AwaitsTo<void>;
};

/// What `Reader`, `Writer` and the protocols work on. One task may read while another writes.
///
/// A stream may also have these calls, and one that wraps a socket should pass them on:
///
/// - `receive()`, which gives a `Buffer`, lets HTTP and TLS wait without holding memory.
/// - `peer_address()` lets an HTTP handler know its client.
/// - `native_handle()` lets HTTP and `Writer` see that a slow peer is still reading.
template <class S>
concept Stream = ReadableStream<S> && WritableStream<S>;

}  // namespace leat
