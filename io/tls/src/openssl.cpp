#include "openssl.hpp"

#include <arpa/inet.h>

#include <array>

namespace leat::detail::tls {
namespace {

/// What `print` writes to a `BIO`.
template <class Print>
std::string printed(Print print) {
  const Owned<BIO> memory = made(BIO_new(BIO_s_mem()));
  print(memory.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, bytes + size};
}

std::string address_text(const ASN1_OCTET_STRING* address) {
  const int size = ASN1_STRING_length(address);
  if (size != 4 && size != 16) return {};
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(size == 4 ? AF_INET : AF_INET6, ASN1_STRING_get0_data(address), text.data(),
            text.size());
  return text.data();
}

/// Empty for the kinds of name that are not text.
std::string name_text(const GENERAL_NAME* name) {
  int kind = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(name, &kind));
  if (kind == GEN_IPADD) return address_text(value);
  if (kind != GEN_DNS && kind != GEN_URI && kind != GEN_EMAIL) return {};
  return printed([&](BIO* out) { ASN1_STRING_print_ex(out, value, ASN1_STRFLGS_ESC_CTRL); });
}

}  // namespace

std::string reason_of(unsigned long error) {
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "OpenSSL gave no reason";
}

std::string text_of(const X509_NAME* name) {
  constexpr unsigned long rfc2253_in_utf8 = (XN_FLAG_RFC2253) ^ ASN1_STRFLGS_ESC_MSB;
  return printed([&](BIO* out) { X509_NAME_print_ex(out, name, 0, rfc2253_in_utf8); });
}

std::string text_of(const ASN1_TIME* time) {
  return printed([&](BIO* out) { ASN1_TIME_print_ex(out, time, ASN1_DTFLGS_ISO8601); });
}

std::vector<std::string> names_in(const X509* certificate) {
  const Owned<GENERAL_NAMES> all(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
    std::string name = name_text(sk_GENERAL_NAME_value(all.get(), i));
    if (!name.empty()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace leat::detail::tls
