#pragma once

// msgpack-cxx leaves a member of a struct alone if the peer has not sent it, even where that leaves
// it with no value at all. This finds such members before anything is decoded.

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <msgpack.hpp>

namespace leat::detail::rpc {

/// Thrown for a member that the peer has left out, and that has no default.
class MissingField : public msgpack::type_error {
 public:
  explicit MissingField(const std::string& name)
      : name_(std::make_shared<const std::string>(name)) {}

  [[nodiscard]] const std::string& name() const noexcept { return *name_; }

 private:
  // Shared, since copying an exception must not throw.
  std::shared_ptr<const std::string> name_;
};

struct Field {
  /// Its place, from 1, in a struct that is sent as an array.
  std::string name;
  /// The bytes of the numbers that it holds in place.
  std::string bytes;
  bool has_default = true;
  void (*check)(const msgpack::object&) = nullptr;
};

/// Throws `MissingField` if a struct anywhere in a `T` would be left with a member that has no
/// value.
template <class T>
void check_fields(const msgpack::object& object);

void check_struct(std::span<const Field> fields, const msgpack::object& object);

struct Nowhere {
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): msgpack-cxx needs a member.
  void write(const char* /*data*/, std::size_t /*size*/) {}
};

/// A packer that packs nothing. `MSGPACK_DEFINE` and `MSGPACK_DEFINE_MAP` show it each member.
class FieldLister : public msgpack::packer<Nowhere> {
 public:
  explicit FieldLister(Nowhere& nowhere) : packer(nowhere) {}

  FieldLister& pack_map(std::size_t /*size*/) {
    has_names_ = true;
    return *this;
  }

  template <class T>
  FieldLister& pack(const T& value);

  std::vector<Field> take_fields() { return std::move(fields_); }

 private:
  std::vector<Field> fields_;
  std::optional<std::string> next_name_;
  bool has_names_ = false;
};

template <class T>
concept DefinedStruct =
    std::is_default_constructible_v<T> &&
    requires(T& value, FieldLister& lister, msgpack::object& object, msgpack::zone& zone) {
      value.msgpack_pack(lister);
      value.msgpack_object(&object, zone);
    };

template <class T>
std::vector<Field> list_fields(const T& value) {
  Nowhere nowhere;
  FieldLister lister(nowhere);
  value.msgpack_pack(lister);
  return lister.take_fields();
}

template <class T>
std::string bytes_in(const T& value) {
  std::string bytes;
  if constexpr (std::is_scalar_v<T>) {
    bytes.assign(reinterpret_cast<const char*>(&value), sizeof(value));
  } else if constexpr (DefinedStruct<T>) {
    for (const Field& field : list_fields(value)) bytes += field.bytes;
  } else if constexpr (std::is_trivially_copyable_v<T> && requires { std::begin(value); }) {
    for (const auto& element : value) bytes += bytes_in(element);
  }
  return bytes;
}

template <class T>
FieldLister& FieldLister::pack(const T& value) {
  if constexpr (std::is_convertible_v<const T&, const char*>) {
    if (has_names_ && !next_name_) {
      next_name_ = value;
      return *this;
    }
  }
  fields_.push_back({.name = next_name_.value_or(std::to_string(fields_.size() + 1)),
                     .bytes = bytes_in(value),
                     .check = check_fields<T>});
  next_name_.reset();
  return *this;
}

/// The fields of a `T` that is made in memory which is full of `filler`.
template <class T>
std::vector<Field> fields_made_over(unsigned char filler) {
  struct Room {
    alignas(T) std::array<unsigned char, sizeof(T)> bytes;
  };
  const auto room = std::make_unique<Room>();
  room->bytes.fill(filler);
  // These keep the compiler from dropping the filler, which it may take for unread.
  asm volatile("" : : "r"(room.get()) : "memory");
  const std::unique_ptr<T, void (*)(T*)> value(::new (room.get()) T, [](T* made) { made->~T(); });
  asm volatile("" : : "r"(room.get()) : "memory");
  return list_fields(*value);
}

/// C++ cannot say whether a member has a default. But one that has none takes on the bytes that
/// were there before it.
template <class T>
const std::vector<Field>& fields_of() {
  static const std::vector<Field> all = [] {
    std::vector<Field> fields = fields_made_over<T>(0);
    const std::vector<Field> again = fields_made_over<T>(0xff);
    for (std::size_t index = 0; index < std::min(fields.size(), again.size()); ++index) {
      const std::string& first = fields[index].bytes;
      const std::string& second = again[index].bytes;
      for (std::size_t at = 0; at < std::min(first.size(), second.size()); ++at) {
        if (first[at] == '\0' && second[at] == '\xff') fields[index].has_default = false;
      }
    }
    return fields;
  }();
  return all;
}

inline std::span<const msgpack::object> elements_of(const msgpack::object& object) noexcept {
  if (object.type != msgpack::type::ARRAY) return {};
  return {object.via.array.ptr, object.via.array.size};
}

inline std::span<const msgpack::object_kv> entries_of(const msgpack::object& object) noexcept {
  if (object.type != msgpack::type::MAP) return {};
  return {object.via.map.ptr, object.via.map.size};
}

template <class T>
void check_fields([[maybe_unused]] const msgpack::object& object) {
  if constexpr (DefinedStruct<T>) {
    check_struct(fields_of<T>(), object);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const msgpack::object_kv& entry : entries_of(object)) {
      check_fields<typename T::key_type>(entry.key);
      check_fields<typename T::mapped_type>(entry.val);
    }
  } else if constexpr (requires(T& range) { std::begin(range); }) {
    using Element = std::iter_value_t<decltype(std::begin(std::declval<T&>()))>;
    for (const msgpack::object& element : elements_of(object)) check_fields<Element>(element);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    const auto elements = elements_of(object);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((I < elements.size()
            ? check_fields<std::remove_cvref_t<std::tuple_element_t<I, T>>>(elements[I])
            : void()),
       ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (std::is_class_v<T> && requires(T& holder) { *holder, holder.reset(); }) {
    // An optional, or a smart pointer.
    check_fields<std::remove_cvref_t<decltype(*std::declval<T&>())>>(object);
  }
}

}  // namespace leat::detail::rpc
