#pragma once

#include <memory>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <type_traits>

#include <msgpack.hpp>

namespace leat::rpc {

/// The codes of this part's own errors. All others are those of `leat::Errc`.
enum class Errc {
  remote = 1,  ///< The peer answered a call with an error.
};

/// Lets an `Errc` be compared with a `std::error_code`.
std::error_code make_error_code(Errc code) noexcept;

/// Throw this from a method to tell its caller why it failed. The text of a `RemoteError` that a
/// method lets through is passed on too. That of any other exception may hold secrets, so it is
/// logged as a warning, and the caller is told only "the method failed".
class MethodError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// The failure of a call that the peer answered with an error. Its code is `Errc::remote`, and the
/// connection is still usable.
class RemoteError : public std::system_error {
 public:
  /// Keeps a copy of `error`, which is the peer's answer to a call of `method`.
  RemoteError(std::string_view method, const msgpack::object& error);

  /// The error as it was sent: a string from leat, and `[kind, text]` from Neovim.
  [[nodiscard]] const msgpack::object& object() const noexcept { return error_->get(); }

 private:
  std::shared_ptr<const msgpack::object_handle> error_;
};

}  // namespace leat::rpc

template <>
struct std::is_error_code_enum<leat::rpc::Errc> : std::true_type {};
