#include "context.hpp"

#include <algorithm>

#include <leat/runtime/error.hpp>

namespace leat::detail::tls {
namespace {

/// 112 bits, which rules out SHA-1 signatures and RSA keys under 2,048 bits.
constexpr int least_security_level = 2;

/// For the calls that fail only if OpenSSL is broken or out of memory.
void require(bool succeeded) {
  if (!succeeded) fail(TlsErrc::protocol, "set up TLS (" + reason_of(ERR_peek_error()) + ")");
}

/// Those of the system's TLS 1.2 ciphers that have forward secrecy and authenticated encryption, as
/// all of TLS 1.3's do. A server leaves out DHE, for which it has no parameters.
std::string strong_ciphers(const SSL_CTX* native, bool is_server) {
  const STACK_OF(SSL_CIPHER)* allowed = SSL_CTX_get_ciphers(native);
  std::string list;
  for (int i = 0; i < sk_SSL_CIPHER_num(allowed); ++i) {
    const SSL_CIPHER* cipher = sk_SSL_CIPHER_value(allowed, i);
    const int exchange = SSL_CIPHER_get_kx_nid(cipher);
    if ((exchange == NID_kx_ecdhe || (exchange == NID_kx_dhe && !is_server)) &&
        SSL_CIPHER_is_aead(cipher) == 1) {
      list.append(SSL_CIPHER_get_name(cipher)).append(":");
    }
  }
  return list;
}

bool present(SSL* ssl, const Credentials& credentials) noexcept {
  return SSL_use_cert_and_key(ssl, credentials.certificate.get(), credentials.key.get(),
                              credentials.intermediates.get(), 1) == 1;
}

}  // namespace

std::vector<unsigned char> encode_alpn(const std::vector<std::string>& names) {
  std::vector<unsigned char> wire;
  for (const std::string& name : names) {
    if (name.empty() || name.size() > 255) {
      fail(Errc::misuse, "TLS options: the name of an ALPN protocol takes 1 to 255 bytes");
    }
    wire.push_back(static_cast<unsigned char>(name.size()));
    wire.insert(wire.end(), name.begin(), name.end());
  }
  return wire;
}

Context::Context(const SSL_METHOD* side, leat::tls::Version min_version,
                 const std::vector<std::string>& alpn, const leat::tls::Limits& given_limits)
    : limits(given_limits), alpn_(encode_alpn(alpn)) {
  const ErrorScope errors;
  native_.reset(SSL_CTX_new(side));
  require(native_ != nullptr);
  SSL_CTX* native = native_.get();

  // The system's configuration may make these three stricter, and not looser.
  const std::string ciphers = strong_ciphers(native, side == TLS_server_method());
  const bool speaks_1_2 = min_version == leat::tls::Version::tls1_2 && !ciphers.empty();
  if (speaks_1_2) require(SSL_CTX_set_cipher_list(native, ciphers.c_str()) == 1);
  const long version = speaks_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION;
  if (SSL_CTX_get_min_proto_version(native) < version) {
    require(SSL_CTX_set_min_proto_version(native, version) == 1);
  }
  SSL_CTX_set_security_level(native,
                             std::max(SSL_CTX_get_security_level(native), least_security_level));

  SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  // Clients resume with tickets, for which a server keeps nothing.
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
}

Context::Context(const leat::tls::ClientOptions& options)
    : Context(TLS_client_method(), options.min_version, options.alpn, options.limits) {
  const ErrorScope errors;
  SSL_CTX* native = native_.get();
  SSL_CTX_set_verify(native, SSL_VERIFY_PEER, nullptr);
  if (options.ca_file.empty()) {
    require(SSL_CTX_set_default_verify_paths(native) == 1);
  } else {
    trust(read_certificates(options.ca_file).get());
  }
  if (!options.certificate_file.empty() || !options.key_file.empty()) {
    add_identity({options.certificate_file, options.key_file});
  }
  require(SSL_CTX_set_alpn_protos(native, alpn_.data(), static_cast<unsigned>(alpn_.size())) == 0);
}

Context::Context(const leat::tls::ServerOptions& options)
    : Context(TLS_server_method(), options.min_version, options.alpn, options.limits) {
  const ErrorScope errors;
  SSL_CTX* native = native_.get();
  add_identity({options.certificate_file, options.key_file});
  for (const leat::tls::Identity& identity : options.other_identities) add_identity(identity);
  ticket_keys_.install(native);
  SSL_CTX_set_tlsext_servername_callback(native, on_server_name);
  SSL_CTX_set_tlsext_servername_arg(native, this);
  if (!alpn_.empty()) SSL_CTX_set_alpn_select_cb(native, on_alpn, this);
  if (!options.client_ca_file.empty()) {
    ask_for_certificates(options.client_ca_file, options.client_certificate_optional);
  } else if (options.client_certificate_optional) {
    fail(Errc::misuse, "TLS options: client_certificate_optional needs client_ca_file");
  }
}

void Context::add_identity(const leat::tls::Identity& identity) {
  const Credentials& added = identities_.emplace_back(read_credentials(identity));
  // A key that is too weak is better refused now than in each handshake.
  if (!present(make_connection().get(), added)) {
    refuse_file(identity.certificate_file, reason_of(ERR_peek_error()));
  }
  if (identities_.size() > 1) return;
  require(SSL_CTX_use_cert_and_key(native_.get(), added.certificate.get(), added.key.get(),
                                   added.intermediates.get(), 1) == 1);
}

void Context::trust(const STACK_OF(X509) * certificates) {
  X509_STORE* store = SSL_CTX_get_cert_store(native_.get());
  for (int i = 0; i < sk_X509_num(certificates); ++i) {
    require(X509_STORE_add_cert(store, sk_X509_value(certificates, i)) == 1);
  }
  // What the user lists is trusted even if it is not a root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

void Context::ask_for_certificates(const std::string& ca_file, bool optional) {
  SSL_CTX* native = native_.get();
  const Owned<STACK_OF(X509)> authorities = read_certificates(ca_file);
  trust(authorities.get());
  for (int i = 0; i < sk_X509_num(authorities.get()); ++i) {
    require(SSL_CTX_add_client_CA(native, sk_X509_value(authorities.get(), i)) == 1);
  }
  SSL_CTX_set_verify(native, SSL_VERIFY_PEER | (optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT),
                     nullptr);
  // Without one, OpenSSL fails the clients that resume. Any will do: only this context can read its
  // own tickets.
  static constexpr unsigned char id[] = "leat";
  require(SSL_CTX_set_session_id_context(native, id, sizeof(id)) == 1);
}

std::vector<const Credentials*> Context::identities_for(const char* name) const {
  std::vector<const Credentials*> found;
  for (const int rule : {X509_CHECK_FLAG_NO_WILDCARDS, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS}) {
    for (const Credentials& each : identities_) {
      if (name != nullptr && X509_check_host(each.certificate.get(), name, 0,
                                             static_cast<unsigned>(rule), nullptr) == 1) {
        found.push_back(&each);
      }
    }
    if (!found.empty()) return found;
  }
  const std::vector<std::string> default_names = names_in(identities_.front().certificate.get());
  for (const Credentials& each : identities_) {
    if (names_in(each.certificate.get()) == default_names) found.push_back(&each);
  }
  return found;
}

int Context::on_server_name(SSL* ssl, int* alert, void* context) noexcept {
  const auto& self = *static_cast<const Context*>(context);
  if (self.identities_.size() == 1) return SSL_TLSEXT_ERR_OK;
  try {
    const auto chosen = self.identities_for(SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name));
    // OpenSSL keeps a certificate for each type of key, and picks one that the client can use. Of
    // two with the same type it keeps the later, so they go in backwards.
    SSL_certs_clear(ssl);
    const auto show = [ssl](const Credentials* each) { return present(ssl, *each); };
    if (std::all_of(chosen.rbegin(), chosen.rend(), show)) return SSL_TLSEXT_ERR_OK;
  } catch (const std::bad_alloc&) {
    // The handshake fails, as it does if OpenSSL has no memory.
  }
  *alert = SSL_AD_INTERNAL_ERROR;
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

int Context::on_alpn(SSL* /*ssl*/, const unsigned char** choice, unsigned char* choice_size,
                     const unsigned char* offer, unsigned offer_size, void* context) noexcept {
  const std::vector<unsigned char>& ours = static_cast<const Context*>(context)->alpn_;
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(choice), choice_size, ours.data(),
                            static_cast<unsigned>(ours.size()), offer, offer_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace leat::detail::tls
