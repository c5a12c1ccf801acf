#pragma once

#include <memory>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <type_traits>

#include <msgpack.hpp>

namespace leat::rpc {

enum class Errc {
  remote = 1,  ///< The peer answered a call with an error.
};

std::error_code make_error_code(Errc code) noexcept;

/// Throw this from a method to tell its caller why it failed. The text of any other exception,
/// except a `RemoteError`, is only logged, since it may hold secrets.
class MethodError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// The failure of a call that the peer answered with an error. The connection is still usable.
class RemoteError : public std::system_error {
 public:
  RemoteError(std::string_view method, const msgpack::object& error);

  /// The error as it was sent: a string from leat, and `[kind, text]` from Neovim.
  [[nodiscard]] const msgpack::object& object() const noexcept { return error_->get(); }

 private:
  std::shared_ptr<const msgpack::object_handle> error_;
};

}  // namespace leat::rpc

template <>
struct std::is_error_code_enum<leat::rpc::Errc> : std::true_type {};
