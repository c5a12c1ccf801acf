#include <sys/wait.h>

#include <leat/tls.hpp>

#include "fixture.hpp"

namespace redis_test {

namespace {

/// A server that is not running yet, with a self-signed certificate for 127.0.0.1.
struct SecureServer {
  SecureServer() {
    server.kill();
    const pid_t openssl =
        launch({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate});
    waitpid(openssl, nullptr, 0);
  }

  void start(const std::string& wants_certificates) {
    server.start({"--tls-port", port.number, "--tls-cert-file", certificate, "--tls-key-file", key,
                  "--tls-ca-cert-file", certificate, "--tls-auth-clients", wants_certificates});
  }

  [[nodiscard]] redis::Options through(const leat::tls::Client& tls) const {
    const std::string address = "127.0.0.1:" + port.number;
    return {.address = address, .dial = [=] { return tls.connect(address); }, .password = "sesame"};
  }

  Server server{{"--requirepass", "sesame"}};
  Port port;
  std::string certificate = server.path("certificate.pem");
  std::string key = server.path("key.pem");
};

}  // namespace

IO_TEST("a client works over TLS, and connects again") {
  const support::CapturedLog log;
  SecureServer secure;
  redis::Client client(secure.through(leat::tls::Client({.ca_file = secure.certificate})));
  const std::string value = support::patterned(100'000);
  for (int life = 0; life < 2; ++life) {
    secure.start("no");
    for (int call = 0; call < 2; ++call) {
      co_await leat::sleep(5ms);
      const redis::Reply echo = co_await client.call("ECHO", value);
      CHECK(echo.text() == value);
    }
    secure.server.kill();
  }
}

IO_TEST("a certificate that either side refuses fails a producer and a consumer") {
  const support::CapturedLog log;
  SecureServer secure;
  secure.start("yes");
  const auto check = [&](leat::tls::ClientOptions options, leat::tls::Errc expected) -> Task<> {
    const redis::Options server = secure.through(leat::tls::Client(options));
    redis::Client client(server);
    redis::Producer producer(client, "jobs");
    const auto added = co_await leat::attempt(producer.add("n", 1));
    CHECK(added.error() == expected);
    redis::Consumer consumer(server, member("a"));
    Strings seen;
    const auto ran = co_await leat::attempt(consumer.run(note_in(seen)));
    CHECK(ran.error() == expected);
  };
  const SecureServer stranger;
  leat::tls::ClientOptions options{.ca_file = stranger.certificate};
  co_await check(options, leat::tls::Errc::unknown_issuer);
  options.ca_file = secure.certificate;
  co_await check(options, leat::tls::Errc::refused);
}

}  // namespace redis_test
