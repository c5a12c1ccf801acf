#pragma once

// Reading certificates and keys. All of this throws, naming the file and what is wrong with it.

#include <string>
#include <string_view>

#include <leat/tls/options.hpp>

#include "openssl.hpp"

namespace leat::detail::tls {

struct Credentials {
  Owned<X509> certificate;
  Owned<STACK_OF(X509)> intermediates;
  Owned<EVP_PKEY> key;
};

/// All that are in the file, and at least one.
Owned<STACK_OF(X509)> read_certificates(const std::string& path);
Credentials read_credentials(const leat::tls::Identity& identity);

[[noreturn]] void refuse_file(const std::string& path, std::string_view why);

}  // namespace leat::detail::tls
