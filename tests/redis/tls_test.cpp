#include <sys/wait.h>

#include <leat/tls.hpp>

#include "fixture.hpp"

namespace redis_test {

IO_TEST("a client works over TLS, and connects again") {
  Server server;
  server.kill();
  const support::CapturedLog log;
  const std::string certificate = server.path("certificate.pem");
  const std::string key = server.path("key.pem");
  const pid_t openssl =
      launch({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
              "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate});
  waitpid(openssl, nullptr, 0);

  const Port port;
  const Strings secure{"--tls-port",     port.number, "--tls-cert-file",    certificate,
                       "--tls-key-file", key,         "--tls-auth-clients", "no",
                       "--requirepass",  "sesame"};
  const leat::tls::Client tls({.ca_file = certificate});
  const std::string address = "127.0.0.1:" + port.number;
  redis::Client client(
      {.address = address, .dial = [&] { return tls.connect(address); }, .password = "sesame"});

  const std::string value = support::patterned(100'000);
  for (int life = 0; life < 2; ++life) {
    server.start(secure);
    for (int call = 0; call < 2; ++call) {
      co_await leat::sleep(5ms);
      const redis::Reply echo = co_await client.call("ECHO", value);
      CHECK(echo.text() == value);
    }
    server.kill();
  }
}

}  // namespace redis_test
