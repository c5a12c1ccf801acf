#pragma once

// OpenSSL's objects, errors and certificates in C++ terms.

#include <memory>
#include <new>
#include <string>
#include <vector>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <leat/tls/error.hpp>

namespace leat::detail::tls {

using TlsErrc = leat::tls::Errc;

struct Free {
  void operator()(BIO* bio) const noexcept { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const noexcept { EVP_PKEY_free(key); }
  void operator()(GENERAL_NAMES* names) const noexcept { GENERAL_NAMES_free(names); }
  void operator()(SSL* ssl) const noexcept { SSL_free(ssl); }
  void operator()(SSL_CTX* context) const noexcept { SSL_CTX_free(context); }
  void operator()(X509* certificate) const noexcept { X509_free(certificate); }
  void operator()(STACK_OF(X509) * chain) const noexcept { sk_X509_pop_free(chain, X509_free); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

/// Takes over what one of OpenSSL's constructors gave.
template <class T>
Owned<T> made(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return Owned<T>(object);
}

/// Goes around calls to OpenSSL, and never across a suspension. OpenSSL keeps its errors in a queue
/// that all of a thread's tasks share, and takes whatever it finds there for its own.
class [[nodiscard]] ErrorScope {
 public:
  ErrorScope() noexcept { clear(); }
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope() { clear(); }

 private:
  static void clear() noexcept {
    // Looking costs much less than clearing.
    if (ERR_peek_error() != 0) ERR_clear_error();
  }
};

/// OpenSSL's words for an error from its queue.
std::string reason_of(unsigned long error);

/// As in "CN=alice,O=Example". Control characters are escaped.
std::string text_of(const X509_NAME* name);
/// As in "2030-01-31 12:00:00Z".
std::string text_of(const ASN1_TIME* time);
/// The host names, IP addresses, URIs and email addresses in a certificate.
std::vector<std::string> names_in(const X509* certificate);

}  // namespace leat::detail::tls
