#pragma once

#include <system_error>
#include <type_traits>

namespace leat::redis {

/// The failures that are particular to Redis. The message has the server's own words.
enum class Errc {
  rejected = 1,  ///< An error reply that is none of those below, such as ERR or WRONGTYPE.
  denied,        ///< NOAUTH, WRONGPASS, NOPERM or DENIED.
  unavailable,   ///< No connection could be made, or the reply was LOADING, BUSY, OOM or the like.
  lost,          ///< The connection was lost, and the command may or may not have been carried out.
  no_script,     ///< NOSCRIPT: the server does not have the script of an EVALSHA.
  no_group,      ///< NOGROUP: the stream or its group does not exist.
  group_exists,  ///< BUSYGROUP: XGROUP CREATE has found the group there.
};

/// Lets an `Errc` be compared with a `std::error_code`.
std::error_code make_error_code(Errc code) noexcept;

}  // namespace leat::redis

template <>
struct std::is_error_code_enum<leat::redis::Errc> : std::true_type {};
