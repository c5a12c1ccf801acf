#include "certificates.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>

#include <doctest/doctest.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

namespace fixture {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Pem = std::unique_ptr<BIO, decltype(&BIO_free)>;

struct Folder {
  Folder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  ~Folder() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "leat-tls-XXXXXX";
  int files = 0;
};

Pem open_pem(const std::string& path, const char* mode) {
  return {BIO_new_file(path.c_str(), mode), BIO_free};
}

Key load_key(const std::string& path) {
  return {PEM_read_bio_PrivateKey(open_pem(path, "r").get(), nullptr, nullptr, nullptr),
          EVP_PKEY_free};
}

void extend(X509* certificate, int kind, const std::string& value) {
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str());
  REQUIRE(X509_add_ext(certificate, extension, -1) == 1);
  X509_EXTENSION_free(extension);
}

void sign(X509* certificate, const leat::tls::Identity& issuer) {
  const Certificate parent(
      PEM_read_bio_X509(open_pem(issuer.certificate_file, "r").get(), nullptr, nullptr, nullptr),
      X509_free);
  // One that signs itself has not been written yet.
  X509_set_issuer_name(certificate, X509_get_subject_name(parent ? parent.get() : certificate));
  REQUIRE(X509_sign(certificate, load_key(issuer.key_file).get(), EVP_sha256()) > 0);
  ERR_clear_error();
}

}  // namespace

leat::tls::Identity issue(const Recipe& recipe) {
  constexpr long day = 24L * 60 * 60;
  static long serial = 0;
  leat::tls::Identity files{save(""), save("")};
  const Key key(recipe.rsa_bits > 0 ? EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", recipe.rsa_bits)
                                    : EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                EVP_PKEY_free);
  PEM_write_bio_PrivateKey(open_pem(files.key_file, "w").get(), key.get(), nullptr, nullptr, 0,
                           nullptr, nullptr);

  const Certificate owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), ++serial);
  X509_gmtime_adj(X509_getm_notBefore(certificate), recipe.valid_from * day);
  X509_gmtime_adj(X509_getm_notAfter(certificate), recipe.valid_until * day);
  X509_NAME* subject = X509_NAME_new();
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(recipe.common_name.c_str()), -1,
                             -1, 0);
  X509_set_subject_name(certificate, subject);
  X509_NAME_free(subject);
  X509_set_pubkey(certificate, key.get());
  if (recipe.names.empty()) {
    extend(certificate, NID_basic_constraints, "critical,CA:TRUE");
  } else {
    extend(certificate, NID_subject_alt_name, recipe.names);
  }
  sign(certificate, recipe.issuer != nullptr ? *recipe.issuer : files);
  PEM_write_bio_X509(open_pem(files.certificate_file, "w").get(), certificate);
  return files;
}

const leat::tls::Identity& authority() {
  static const leat::tls::Identity files = issue({"Test CA"});
  return files;
}

const leat::tls::Identity& localhost() {
  static const leat::tls::Identity files =
      issue({"server", "DNS:localhost,IP:127.0.0.1,IP:::1", &authority()});
  return files;
}

std::string contents_of(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string save(std::string_view contents) {
  static Folder folder;
  std::string path = folder.path + "/" + std::to_string(++folder.files) + ".pem";
  std::ofstream(path) << contents;
  return path;
}

std::string encrypted_copy_of(const std::string& key_file) {
  std::string path = save("");
  std::string password = "password";
  PEM_write_bio_PrivateKey(open_pem(path, "w").get(), load_key(key_file).get(), EVP_aes_128_cbc(),
                           nullptr, 0, nullptr, password.data());
  return path;
}

}  // namespace fixture
