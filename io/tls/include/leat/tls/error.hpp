#pragma once

#include <system_error>
#include <type_traits>

namespace leat::tls {

/// The failures that are particular to TLS. A connection that is dropped is
/// `leat::Errc::truncated`, and a handshake that takes too long is `leat::Errc::timed_out`.
/// Unlike those, these will not pass by themselves. Each equals `std::errc::protocol_error`, which
/// tells that to code that knows nothing of TLS.
enum class Errc {
  wrong_host_name = 1,  ///< The peer's certificate is for other names or addresses.
  expired,              ///< A certificate in the peer's chain has expired.
  not_yet_valid,        ///< One is not valid yet, which tends to mean a wrong clock.
  unknown_issuer,       ///< The peer's chain does not lead to a trusted certificate.
  bad_certificate,      ///< The peer's certificate is missing, or refused for another reason.
  refused,              ///< The peer ended the connection with an alert.
  protocol,             ///< The peer broke the protocol, or offered nothing that is acceptable.
  bad_file,             ///< A certificate or key file cannot be used.
};

std::error_code make_error_code(Errc code) noexcept;

}  // namespace leat::tls

template <>
struct std::is_error_code_enum<leat::tls::Errc> : std::true_type {};
