#pragma once

// The three messages of MessagePack-RPC:
//
//     [0, id, method, arguments]    [1, id, error, result]    [2, method, arguments]

#include <cstdint>
#include <string>
#include <string_view>

#include <leat/rpc/detail/codec.hpp>

namespace leat::detail::rpc {

/// Only the kind and the id have been checked, since a request with anything else wrong can be
/// answered. The objects borrow the input and the zone that they were decoded from.
struct Message {
  Kind kind = Kind::request;
  std::uint32_t id = 0;
  /// A method and its arguments, or an error and a result.
  msgpack::object subject;
  msgpack::object body;
};

/// `bytes` are one whole value. Fails with `Errc::malformed` if that is no message.
Message decode_message(std::string_view bytes, msgpack::zone& zone);

/// For a request from `start_message`.
void set_id(Output& request, std::uint32_t id) noexcept;
std::string method_of(const Output& request);

/// These replace what `output` holds. The first leaves the result to be appended.
void start_reply(Output& output, std::uint32_t id);
void make_error_reply(Output& output, std::uint32_t id, std::string_view text);

/// A peer's value, made short and safe enough for the text of an error.
std::string describe(const msgpack::object& object);

}  // namespace leat::detail::rpc
