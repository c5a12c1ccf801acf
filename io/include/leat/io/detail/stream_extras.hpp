#pragma once

// The calls that a `Stream` may have beyond `read` and `write`, each with what stands in for it.

#include <cstddef>
#include <new>
#include <optional>
#include <span>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/buffer.hpp>
#include <leat/io/stream.hpp>
#include <leat/runtime/attempt.hpp>

namespace leat::detail {

template <class S>
bool is_cut_off(S& stream) {
  if constexpr (requires { stream.cut_off(); }) return stream.cut_off();
  return false;
}

template <class S>
bool is_standard_stream(S& stream) {
  if constexpr (requires { stream.is_standard(); }) return stream.is_standard();
  return false;
}

/// -1 if the stream has no descriptor.
template <class S>
int native_handle_of(S& stream) {
  if constexpr (requires { int{stream.native_handle()}; }) return stream.native_handle();
  return -1;
}

template <class S>
std::optional<Address> peer_address_of(S& stream) {
  if constexpr (requires { std::optional<Address>(stream.peer_address()); }) {
    return stream.peer_address();
  }
  return std::nullopt;
}

template <class S>
Task<Result<Buffer>> read_into_buffer(S& stream) {
  Block block = take_block();
  if (!block) throw std::bad_alloc();
  const auto size = co_await attempt(stream.read(std::span(block.get(), block_size)));
  if (!size) co_return size.failure();
  co_return Buffer(std::move(block), *size);
}

/// An awaitable of a `Buffer`. A stream's own `receive` holds no memory while it waits.
template <class S>
auto receive_buffer(S& stream) {
  if constexpr (requires {
                  { stream.receive() } -> AwaitsTo<Buffer>;
                }) {
    return stream.receive();
  } else {
    return Fallible(read_into_buffer(stream));
  }
}

}  // namespace leat::detail
