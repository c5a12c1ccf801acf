#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <leat/tls/options.hpp>

#include "pem.hpp"
#include "ticket_keys.hpp"

namespace leat::detail::tls {

/// As on the wire: each name after a byte that gives its length.
std::vector<unsigned char> encode_alpn(const std::vector<std::string>& names);

/// The options of a `Client` or a `Server`, loaded. All loops may use it.
class Context {
 public:
  explicit Context(const leat::tls::ClientOptions& options);
  explicit Context(const leat::tls::ServerOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// This must outlive the connection's handshake.
  [[nodiscard]] Owned<SSL> make_connection() const { return made(SSL_new(native_.get())); }

  const leat::tls::Limits limits;

 private:
  Context(const SSL_METHOD* side, leat::tls::Version min_version,
          const std::vector<std::string>& alpn, const leat::tls::Limits& given_limits);

  /// The first that is added is the default.
  void add_identity(const leat::tls::Identity& identity);
  void trust(const STACK_OF(X509) * certificates);
  void ask_for_certificates(const std::string& ca_file, bool optional);
  /// Those that cover `name` best, which may have several types of key.
  [[nodiscard]] std::vector<const Credentials*> identities_for(const char* name) const;

  static int on_server_name(SSL* ssl, int* alert, void* context) noexcept;
  static int on_alpn(SSL* ssl, const unsigned char** choice, unsigned char* choice_size,
                     const unsigned char* offer, unsigned offer_size, void* context) noexcept;

  TicketKeys ticket_keys_;
  Owned<SSL_CTX> native_;
  std::vector<Credentials> identities_;
  std::vector<unsigned char> alpn_;
};

}  // namespace leat::detail::tls
