#include <string_view>

#include <leat/rpc/detail/fields.hpp>

namespace leat::detail::rpc {
namespace {

bool has_key(const msgpack::object_kv& entry, std::string_view name) noexcept {
  return entry.key.type == msgpack::type::STR &&
         std::string_view(entry.key.via.str.ptr, entry.key.via.str.size) == name;
}

}  // namespace

void check_struct(std::span<const Field> fields, const msgpack::object& object) {
  // Decoding refuses any other kind, or takes nil for an empty optional.
  if (object.type != msgpack::type::ARRAY && object.type != msgpack::type::MAP) return;
  const auto elements = elements_of(object);
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Field& field = fields[index];
    bool is_there = index < elements.size();
    if (is_there) field.check(elements[index]);
    for (const msgpack::object_kv& entry : entries_of(object)) {
      if (!has_key(entry, field.name)) continue;
      is_there = true;
      field.check(entry.val);
    }
    if (!is_there && !field.has_default) throw MissingField(field.name);
  }
}

}  // namespace leat::detail::rpc
