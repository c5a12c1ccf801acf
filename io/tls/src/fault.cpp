#include "fault.hpp"

#include <string_view>

#include <fmt/format.h>

namespace leat::detail::tls {
namespace {

/// What a certificate is for, cut short enough for a message.
std::string coverage_of(const X509* certificate) {
  constexpr std::size_t most = 5;
  const std::vector<std::string> names = names_in(certificate);
  if (names.empty()) return text_of(X509_get_subject_name(certificate));
  std::string text = names.front();
  for (std::size_t i = 1; i < names.size() && i < most; ++i) text += ", " + names[i];
  if (names.size() > most) text += fmt::format(" and {} more", names.size() - most);
  return text;
}

/// "unknown ca", from "tlsv1 alert unknown ca", whose version is not the connection's.
std::string alert_in(const std::string& reason) {
  constexpr std::string_view mark = "alert ";
  const std::size_t at = reason.find(mark);
  return at == std::string::npos ? reason : reason.substr(at + mark.size());
}

}  // namespace

Fault fault_of_certificate(X509_STORE_CTX* check) {
  const int error = X509_STORE_CTX_get_error(check);
  const X509* certificate = X509_STORE_CTX_get_current_cert(check);
  if (certificate == nullptr) {
    return {TlsErrc::bad_certificate, X509_verify_cert_error_string(error)};
  }
  const std::string which =
      fmt::format("the certificate \"{}\"", text_of(X509_get_subject_name(certificate)));
  switch (error) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return {TlsErrc::wrong_host_name, "the certificate is for " + coverage_of(certificate)};
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return {TlsErrc::expired,
              which + " was valid until " + text_of(X509_get0_notAfter(certificate))};
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return {TlsErrc::not_yet_valid,
              which + " is valid from " + text_of(X509_get0_notBefore(certificate))};
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      return {TlsErrc::unknown_issuer, which + " is self-signed, and not trusted"};
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return {TlsErrc::unknown_issuer, fmt::format("{} is from \"{}\", which is not trusted", which,
                                                   text_of(X509_get_issuer_name(certificate)))};
    default:
      return {TlsErrc::bad_certificate, which + ": " + X509_verify_cert_error_string(error)};
  }
}

Fault fault_of_connection() {
  // The first error of the protocol's own says the most.
  unsigned long error = ERR_get_error();
  while (ERR_GET_LIB(error) != ERR_LIB_SSL && ERR_peek_error() != 0) error = ERR_get_error();

  const int reason = ERR_GET_REASON(error);
  if (reason >= SSL_AD_REASON_OFFSET && reason < SSL_AD_REASON_OFFSET + 256) {
    return {TlsErrc::refused, fmt::format("it sent the alert \"{}\"", alert_in(reason_of(error)))};
  }
  switch (reason) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      return {TlsErrc::bad_certificate, "the client showed no certificate"};
    case SSL_R_HTTP_REQUEST:
      return {TlsErrc::protocol, "the client speaks plain HTTP, and needs https://"};
    case SSL_R_WRONG_VERSION_NUMBER:
      return {TlsErrc::protocol, "what the peer sent is not TLS"};
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
      return {TlsErrc::protocol, "the peer's version of TLS is too old"};
    case SSL_R_NO_APPLICATION_PROTOCOL:
      return {TlsErrc::protocol, "the client offers no ALPN protocol that is spoken here"};
    default:
      return {TlsErrc::protocol, reason_of(error)};
  }
}

}  // namespace leat::detail::tls
