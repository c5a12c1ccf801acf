#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <leat/runtime/clock.hpp>

namespace leat::tls {

enum class Version : unsigned char { tls1_2, tls1_3 };

/// What one peer may cost.
struct Limits {
  /// The whole handshake.
  Duration handshake_time = std::chrono::seconds(10);
  /// Telling the peer of the end, and waiting for its answer.
  Duration close_time = std::chrono::seconds(2);
};

/// A certificate and its key, as the paths of PEM files.
struct Identity {
  /// The certificate, followed by those of any intermediate authorities.
  std::string certificate_file{};
  /// Not encrypted. If this is empty, the key is in `certificate_file`.
  std::string key_file{};
};

struct ClientOptions {
  /// A PEM file of the certificates to trust, in place of the system's.
  std::string ca_file{};
  /// For a server that asks for a certificate, as in `Identity`.
  std::string certificate_file{};
  std::string key_file{};
  /// The application protocols to offer, such as "http/1.1".
  std::vector<std::string> alpn{};
  Version min_version = Version::tls1_2;
  Limits limits{};
};

struct ServerOptions {
  /// As in `Identity`.
  std::string certificate_file{};
  std::string key_file{};
  /// A client that asks for a name gets the certificate that covers it, an exact name before a
  /// wildcard. Any other client gets `certificate_file`. Where several are for the same names, as
  /// an RSA and an ECDSA one may be, it gets one that it can use.
  std::vector<Identity> other_identities{};
  /// If this is set, clients need a certificate that leads to one in this PEM file.
  std::string client_ca_file{};
  /// Lets in the clients that show none, too. A certificate that is shown must still be good.
  bool client_certificate_optional = false;
  /// The application protocols that are spoken, best first. A client that offers only others is
  /// refused, and one that offers none is let in.
  std::vector<std::string> alpn{};
  Version min_version = Version::tls1_2;
  Limits limits{};
};

}  // namespace leat::tls
