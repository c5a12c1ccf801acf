#pragma once

// Between users' types and msgpack-cxx, which does the encoding.

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <msgpack.hpp>

#include <leat/rpc/detail/fields.hpp>

namespace leat::detail::rpc {

/// A message that is being made.
struct Output {
  void write(const char* data, std::size_t size) { bytes.append(data, size); }

  std::string bytes;
};

template <std::unsigned_integral T>
std::array<char, 1 + sizeof(T)> tagged_big_endian(unsigned char tag, T bits) noexcept {
  std::array<char, 1 + sizeof(T)> bytes{static_cast<char>(tag)};
  for (std::size_t at = sizeof(T); at > 0; --at, bits >>= 8) bytes[at] = static_cast<char>(bits);
  return bytes;
}

}  // namespace leat::detail::rpc

// msgpack-cxx would send 2.0 as the integer 2, and -0.0 as 0. Peers tell them apart.
template <>
inline auto msgpack::v1::packer<leat::detail::rpc::Output>::pack_double(double d) -> packer& {
  const auto bytes = leat::detail::rpc::tagged_big_endian(0xcb, std::bit_cast<std::uint64_t>(d));
  append_buffer(bytes.data(), bytes.size());
  return *this;
}

template <>
inline auto msgpack::v1::packer<leat::detail::rpc::Output>::pack_float(float d) -> packer& {
  const auto bytes = leat::detail::rpc::tagged_big_endian(0xca, std::bit_cast<std::uint32_t>(d));
  append_buffer(bytes.data(), bytes.size());
  return *this;
}

namespace leat::detail::rpc {

template <class T>
void encode(Output& output, const T& value) {
  if constexpr (std::same_as<T, msgpack::object_handle>) {
    msgpack::pack(output, value.get());
  } else {
    msgpack::pack(output, value);
  }
}

/// Throws `msgpack::type_error` if `object` is not a `T`.
template <class T>
T decode(const msgpack::object& object) {
  if constexpr (std::same_as<T, msgpack::object_handle>) {
    return msgpack::clone(object);
  } else {
    check_fields<T>(object);
    return object.as<T>();
  }
}

enum class Kind : unsigned char { request, response, notification };

/// A request or a notification, up to its first argument. A request's id is filled in later.
Output start_message(Kind kind, std::string_view method, std::size_t argument_count);

template <class... Args>
Output make_message(Kind kind, std::string_view method, const Args&... args) {
  Output output = start_message(kind, method, sizeof...(Args));
  (encode(output, args), ...);
  return output;
}

}  // namespace leat::detail::rpc
