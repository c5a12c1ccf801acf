#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <leat/runtime/clock.hpp>

namespace leat::tls {

/// TLS 1.2 uses only ciphers with forward secrecy and authenticated encryption, and a server only
/// those with ECDHE. SHA-1 signatures, RSA keys under 2,048 bits and renegotiation are refused. The
/// system's `openssl.cnf` may make this stricter, and not looser.
enum class Version : unsigned char { tls1_2, tls1_3 };

/// What one peer may cost.
struct Limits {
  /// The whole handshake.
  Duration handshake_time = std::chrono::seconds(10);
  /// Telling the peer of the end, and waiting for its answer.
  Duration close_time = std::chrono::seconds(2);
};

/// A certificate and its key, as the paths of PEM files with either line ending.
struct Identity {
  /// The certificate, followed by those of any intermediate authorities.
  std::string certificate_file{};
  /// If this is empty, the key is in `certificate_file`. An encrypted key is an error, and never a
  /// prompt.
  std::string key_file{};
};

struct ClientOptions {
  /// A PEM file of the certificates to trust, in place of the system's. The variables
  /// `SSL_CERT_FILE` and `SSL_CERT_DIR` say where the system's are, if they are set.
  std::string ca_file{};
  /// What to show to a server that asks for a certificate, as in `Identity`.
  std::string certificate_file{};
  /// Its key, unless that is in the same file.
  std::string key_file{};
  /// The application protocols to offer, such as "http/1.1".
  std::vector<std::string> alpn{};
  /// The oldest version that is spoken.
  Version min_version = Version::tls1_2;
  Limits limits{};
};

struct ServerOptions {
  /// The server's certificate, followed by those of any intermediate authorities. It is required.
  std::string certificate_file{};
  /// Its key, unless that is in the same file.
  std::string key_file{};
  /// More certificates. A client that asks for a name (SNI) gets the one that covers it, an exact
  /// name before a wildcard. Any other client gets `certificate_file`. Where several are for the
  /// same names, as an RSA and an ECDSA one may be, it gets one that it can use.
  std::vector<Identity> other_identities{};
  /// If this is set, clients need a certificate that leads to one in this PEM file.
  std::string client_ca_file{};
  /// Lets in the clients that show none, too. A certificate that is shown must still be good.
  bool client_certificate_optional = false;
  /// The application protocols that are spoken, best first. A client that offers only others is
  /// refused, and one that offers none is let in.
  std::vector<std::string> alpn{};
  /// The oldest version that is spoken.
  Version min_version = Version::tls1_2;
  Limits limits{};
};

}  // namespace leat::tls
