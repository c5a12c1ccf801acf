#include "pem.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include <fmt/format.h>
#include <openssl/pem.h>

#include <leat/runtime/error.hpp>

namespace leat::detail::tls {
namespace {

Owned<BIO> open_file(const std::string& path) {
  if (path.starts_with("-----")) {
    // The text may be a key, so it stays out of the message.
    fail(Errc::misuse, "TLS options take the path of a PEM file, and not its text");
  }
  const auto refuse = [&](int code) {
    fail({code, std::system_category()}, fmt::format("open {:?}", path));
  };
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) refuse(EISDIR);
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) refuse(errno);
  BIO* bio = BIO_new_fp(file, BIO_CLOSE);
  if (bio == nullptr) std::fclose(file);
  return made(bio);
}

/// OpenSSL's own callback would prompt on the terminal.
int give_no_password(char* /*room*/, int /*size*/, int /*writing*/, void* was_asked) {
  if (was_asked != nullptr) *static_cast<bool*>(was_asked) = true;
  return -1;
}

Owned<EVP_PKEY> read_key(const std::string& path) {
  const ErrorScope errors;
  bool is_encrypted = false;
  Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(open_file(path).get(), nullptr, give_no_password, &is_encrypted));
  if (key) return key;
  refuse_file(path, is_encrypted ? "the key is encrypted: decrypt it with openssl pkey"
                                 : "it holds no private key in PEM form");
}

}  // namespace

void refuse_file(const std::string& path, std::string_view why) {
  fail(TlsErrc::bad_file, fmt::format("load {:?} ({})", path, why));
}

Owned<STACK_OF(X509)> read_certificates(const std::string& path) {
  const ErrorScope errors;
  const Owned<BIO> file = open_file(path);
  Owned<STACK_OF(X509)> all = made(sk_X509_new_null());
  while (Owned<X509> next{PEM_read_bio_X509_AUX(file.get(), nullptr, give_no_password, nullptr)}) {
    if (sk_X509_push(all.get(), next.get()) == 0) throw std::bad_alloc();
    std::ignore = next.release();
  }
  const int count = sk_X509_num(all.get());
  // This is how OpenSSL reports the end of the file.
  if (const unsigned long error = ERR_peek_error(); ERR_GET_REASON(error) != PEM_R_NO_START_LINE) {
    refuse_file(path, fmt::format("certificate {} is damaged: {}", count + 1, reason_of(error)));
  }
  if (count == 0) refuse_file(path, "it holds no certificate in PEM form");
  return all;
}

Credentials read_credentials(const leat::tls::Identity& identity) {
  const auto& [certificate_file, key_file] = identity;
  if (certificate_file.empty()) fail(Errc::misuse, "TLS options: certificate_file is not set");
  Credentials credentials;
  credentials.intermediates = read_certificates(certificate_file);
  credentials.certificate.reset(sk_X509_shift(credentials.intermediates.get()));
  const std::string& key_path = key_file.empty() ? certificate_file : key_file;
  credentials.key = read_key(key_path);

  const ErrorScope errors;
  if (X509_check_private_key(credentials.certificate.get(), credentials.key.get()) != 1) {
    refuse_file(key_path, fmt::format("the key does not match the first certificate in {:?}",
                                      certificate_file));
  }
  return credentials;
}

}  // namespace leat::detail::tls
