#include "message.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/error.hpp>

namespace leat::detail::rpc {
namespace {

namespace type = msgpack::type;
using Packer = msgpack::packer<Output>;

/// In a request, behind the array's header and the kind.
constexpr std::size_t id_offset = 2;
/// Room for most calls, so that making one allocates once.
constexpr std::size_t usual_size = 64;
constexpr std::size_t longest_quotation = 4096;

bool is_at_most(const msgpack::object& object, std::uint64_t limit) noexcept {
  return object.type == type::POSITIVE_INTEGER && object.via.u64 <= limit;
}

[[noreturn]] void refuse() {
  fail(Errc::malformed, "RPC input is not a request, a response or a notification");
}

}  // namespace

Message decode_message(std::string_view bytes, msgpack::zone& zone) {
  const auto borrow = [](type::object_type, std::size_t, void*) { return true; };
  const msgpack::object whole = msgpack::unpack(zone, bytes.data(), bytes.size(), borrow);
  if (whole.type != type::ARRAY) refuse();
  const std::span parts(whole.via.array.ptr, whole.via.array.size);
  if (parts.empty() || !is_at_most(parts[0], static_cast<unsigned>(Kind::notification))) refuse();

  const auto kind = static_cast<Kind>(parts[0].via.u64);
  if (parts.size() != (kind == Kind::notification ? 3 : 4)) refuse();
  if (kind == Kind::notification) return {kind, 0, parts[1], parts[2]};
  if (!is_at_most(parts[1], UINT32_MAX)) refuse();
  return {kind, static_cast<std::uint32_t>(parts[1].via.u64), parts[2], parts[3]};
}

Output start_message(Kind kind, std::string_view method, std::size_t argument_count) {
  Output output;
  output.bytes.reserve(usual_size);
  Packer packer(output);
  packer.pack_array(kind == Kind::request ? 4 : 3).pack(static_cast<unsigned>(kind));
  if (kind == Kind::request) packer.pack_fix_uint32(0);
  packer.pack(method).pack_array(static_cast<std::uint32_t>(argument_count));
  return output;
}

void set_id(Output& request, std::uint32_t id) noexcept {
  const auto bytes = tagged_big_endian(0xce, id);
  std::copy(bytes.begin(), bytes.end(), request.bytes.data() + id_offset);
}

std::string method_of(const Output& request) {
  std::size_t offset = id_offset + 1 + sizeof(std::uint32_t);
  return msgpack::unpack(request.bytes.data(), request.bytes.size(), offset)->as<std::string>();
}

void start_reply(Output& output, std::uint32_t id) {
  output.bytes.clear();
  Packer(output).pack_array(4).pack(static_cast<unsigned>(Kind::response)).pack(id).pack_nil();
}

void make_error_reply(Output& output, std::uint32_t id, std::string_view text) {
  output.bytes.clear();
  Packer packer(output);
  packer.pack_array(4).pack(static_cast<unsigned>(Kind::response)).pack(id).pack(text).pack_nil();
}

std::string describe(const msgpack::object& object) {
  switch (object.type) {
    case type::NIL:
      return "nil";
    case type::BOOLEAN:
      return fmt::to_string(object.via.boolean);
    case type::POSITIVE_INTEGER:
      return fmt::to_string(object.via.u64);
    case type::NEGATIVE_INTEGER:
      return fmt::to_string(object.via.i64);
    case type::FLOAT32:
    case type::FLOAT64:
      return fmt::format("the float {}", object.via.f64);
    case type::STR:
      if (object.via.str.size > longest_quotation) return "a long string";
      return fmt::format("'{}'", escape_controls(object.as<std::string_view>()));
    case type::ARRAY:
      return fmt::format("an array of {}", object.via.array.size);
    case type::MAP:
      return fmt::format("a map of {}", object.via.map.size);
    default:
      return "binary data";
  }
}

}  // namespace leat::detail::rpc
