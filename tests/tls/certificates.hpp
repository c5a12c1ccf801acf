#pragma once

// Certificates that are made as the tests run, in a folder that is removed at exit.

#include <string>
#include <string_view>

#include <leat/tls/options.hpp>

namespace fixture {

struct Recipe {
  std::string common_name;
  /// As in "DNS:localhost,IP:127.0.0.1". A certificate with none is an authority's.
  std::string names{};
  /// Null for one that is self-signed.
  const leat::tls::Identity* issuer = nullptr;
  /// In days from now.
  long valid_from = -1;
  long valid_until = 1;
  /// Zero for an elliptic curve.
  std::size_t rsa_bits = 0;
};

leat::tls::Identity issue(const Recipe& recipe);

/// The authority that the tests trust, and its certificate for localhost, 127.0.0.1 and ::1.
const leat::tls::Identity& authority();
const leat::tls::Identity& localhost();

std::string contents_of(const std::string& path);
/// Gives the path of a new file.
std::string save(std::string_view contents);
std::string encrypted_copy_of(const std::string& key_file);

}  // namespace fixture
