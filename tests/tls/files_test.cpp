#include "fixture.hpp"

using namespace fixture;

namespace {

Result<> loading(const std::string& certificate_file, const std::string& key_file) {
  return support::outcome_of(
      [&] { const tls::Server server(showing({certificate_file, key_file})); });
}

/// With a byte order mark, CRLF, and no ending on the last line.
std::string as_on_windows(const std::string& path) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : contents_of(path)) text += c == '\n' ? "\r\n" : std::string(1, c);
  return save(text.substr(0, text.size() - 2));
}

}  // namespace

TEST_CASE("a file that cannot be opened is named, with the system's reason") {
  const auto& [certificate, key] = localhost();
  const std::string missing = key + ".missing";
  for (const Result<>& result : {loading(missing, key), loading(certificate, missing),
                                 support::outcome_of([&] { tls::Client({.ca_file = missing}); })}) {
    CHECK(result.error() == std::errc::no_such_file_or_directory);
    CHECK(mentions(result.message(), missing));
  }
  CHECK(loading(".", key).error() == std::errc::is_a_directory);
}

TEST_CASE("a file that cannot be used is named, with what is wrong") {
  const auto& [certificate, key] = localhost();
  const std::string text = contents_of(certificate);
  const auto check = [](const Result<>& result, std::string_view why) {
    CHECK(result.error() == tls::Errc::bad_file);
    CHECK_MESSAGE(mentions(result.message(), why), result.message());
    CHECK(mentions(result.message(), ".pem\""));
  };
  check(loading(certificate, authority().key_file), "the key does not match");
  check(loading(certificate, encrypted_copy_of(key)), "the key is encrypted");
  check(loading(key, certificate), "no certificate");
  check(loading(save(""), key), "no certificate");
  check(loading(certificate, ""), "no private key");
  check(loading(save(text + text.substr(0, text.size() / 2)), key), "certificate 2 is damaged");
  const auto weak = issue({.common_name = "weak", .names = "DNS:localhost", .rsa_bits = 1024});
  check(loading(weak.certificate_file, weak.key_file), "key too small");
}

TEST_CASE("options that make no sense are errors, which never quote a key") {
  const std::string key_text = contents_of(localhost().key_file);
  const Result<> inlined = loading(localhost().certificate_file, key_text);
  CHECK(inlined.error() == leat::Errc::misuse);
  CHECK(!mentions(inlined.message(), "PRIVATE"));
  CHECK(loading("", localhost().key_file).error() == leat::Errc::misuse);

  tls::ServerOptions options = showing();
  options.client_certificate_optional = true;
  CHECK(support::error_of([&] { return tls::Server(options); }) == leat::Errc::misuse);
  options = showing();
  options.alpn = {""};
  CHECK(support::error_of([&] { return tls::Server(options); }) == leat::Errc::misuse);
}

SIMULATED_TEST("files that were saved on Windows work") {
  const tls::ClientOptions client{.ca_file = as_on_windows(authority().certificate_file)};
  const tls::Identity identity{as_on_windows(localhost().certificate_file),
                               as_on_windows(localhost().key_file)};
  const Outcomes outcomes = co_await shake_hands(client, showing(identity));
  CHECK(outcomes.client.message() == "");
}

SIMULATED_TEST("one file may hold the certificate and the key, in either order") {
  const std::string certificate = contents_of(localhost().certificate_file);
  const std::string key = contents_of(localhost().key_file);
  for (const std::string& both : {certificate + key, key + certificate}) {
    const tls::Identity identity{save(both)};
    const Outcomes outcomes = co_await shake_hands(trusting(), showing(identity));
    CHECK(outcomes.client.message() == "");
  }
}
