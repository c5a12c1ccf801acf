#include <cstdlib>

#include <openssl/err.h>

#include "fixture.hpp"

using namespace fixture;

namespace {

tls::ServerOptions asking_for_certificates() {
  tls::ServerOptions options = showing();
  options.client_ca_file = authority().certificate_file;
  return options;
}

tls::ClientOptions known_as(const tls::Identity& identity) {
  tls::ClientOptions options = trusting();
  options.certificate_file = identity.certificate_file;
  options.key_file = identity.key_file;
  return options;
}

}  // namespace

SIMULATED_TEST("a handshake tells each side what was agreed") {
  const auto [client, server] = co_await shake_hands(trusting(), showing());
  CHECK(client->version() == tls::Version::tls1_3);
  CHECK(client->cipher().starts_with("TLS_"));
  CHECK(client->cipher() == server->cipher());
  CHECK(client->peer_subject() == "CN=server");
  CHECK(client->peer_names() == support::Trace{"localhost", "127.0.0.1", "::1"});
  CHECK(client->alpn().empty());
  CHECK(server->server_name() == "localhost");
  CHECK(server->peer_subject().empty());
}

SIMULATED_TEST("a wrong host name is refused, and the message gives both names") {
  for (const std::string host : {"elsewhere.test", "127.0.0.2", "server", "sub.localhost"}) {
    const auto [client, server] = co_await shake_hands(trusting(), showing(), host);
    CHECK(client.error() == tls::Errc::wrong_host_name);
    CHECK(client.message() == "TLS handshake with " + host +
                                  " (the certificate is for localhost, 127.0.0.1, ::1): "
                                  "wrong host name");
    CHECK(server.error() == tls::Errc::refused);
  }
}

SIMULATED_TEST("a certificate outside its dates is refused, and the message says which way") {
  const auto old = issue({"old", "DNS:localhost", &authority(), -2, -1});
  const Outcomes late = co_await shake_hands(trusting(), showing(old));
  CHECK(late.client.error() == tls::Errc::expired);
  CHECK(mentions(late.client.message(), "\"CN=old\" was valid until 2"));
  CHECK(mentions(late.client.message(), "expired"));
  CHECK(mentions(late.server.message(), "the alert \"certificate expired\""));

  const auto young = issue({"young", "DNS:localhost", &authority(), 1, 2});
  const Outcomes early = co_await shake_hands(trusting(), showing(young));
  CHECK(early.client.error() == tls::Errc::not_yet_valid);
}

SIMULATED_TEST("an unknown issuer is refused, and the message names it") {
  const auto stranger = issue({"Stranger"});
  const auto issued = issue({"server", "DNS:localhost", &stranger});
  const Outcomes first = co_await shake_hands(trusting(), showing(issued));
  CHECK(first.client.error() == tls::Errc::unknown_issuer);
  CHECK(mentions(first.client.message(), "\"CN=Stranger\", which is not trusted): unknown issuer"));

  const auto own = issue({"own", "DNS:localhost"});
  const Outcomes second = co_await shake_hands(trusting(), showing(own));
  CHECK(second.client.error() == tls::Errc::unknown_issuer);
  CHECK(mentions(second.client.message(), "self-signed"));

  const tls::ClientOptions pinning{.ca_file = own.certificate_file};
  const Outcomes third = co_await shake_hands(pinning, showing(own));
  CHECK(third.client.message() == "");
}

SIMULATED_TEST("by default a client trusts the system's store, and nothing else") {
  const Outcomes unknown = co_await shake_hands({}, showing());
  CHECK(unknown.client.error() == tls::Errc::unknown_issuer);

  const char* given = std::getenv("SSL_CERT_FILE");
  const std::string before = given != nullptr ? given : "";
  setenv("SSL_CERT_FILE", authority().certificate_file.c_str(), 1);
  const Outcomes known = co_await shake_hands({}, showing());
  if (before.empty()) {
    unsetenv("SSL_CERT_FILE");
  } else {
    setenv("SSL_CERT_FILE", before.c_str(), 1);
  }
  CHECK(known.client.message() == "");
}

SIMULATED_TEST("a server sends its intermediate certificates") {
  const auto middle = issue({"Middle", "", &authority()});
  auto leaf = issue({"leaf", "DNS:localhost", &middle});
  const Outcomes alone = co_await shake_hands(trusting(), showing(leaf));
  CHECK(alone.client.error() == tls::Errc::unknown_issuer);

  leaf.certificate_file =
      save(contents_of(leaf.certificate_file) + contents_of(middle.certificate_file));
  const Outcomes chained = co_await shake_hands(trusting(), showing(leaf));
  CHECK(chained.client.message() == "");
}

SIMULATED_TEST("a host may be written in any of its usual ways, and an address is not a name") {
  for (const std::string host : {"LocalHost", "localhost.", "127.0.0.1", "::1", "[::1%lo]"}) {
    const auto [client, server] = co_await shake_hands(trusting(), showing(), host);
    CHECK(client.message() == "");
    CHECK(server->server_name().empty() == mentions(host, "1"));
  }
}

SIMULATED_TEST("a host that would weaken the check is an error") {
  using namespace std::string_literals;
  for (const std::string& host : {""s, "."s, ".localhost"s, "localhost\0x"s, "localhost:443"s}) {
    const Outcomes outcomes = co_await shake_hands(trusting(), showing(), host);
    CHECK(outcomes.client.error() == leat::Errc::misuse);
  }
}

SIMULATED_TEST("the name that is asked for chooses the certificate, an exact one first") {
  tls::ServerOptions server = showing();
  server.other_identities = {
      issue({"any", "DNS:*.site.test", &authority()}),
      issue({.common_name = "www",
             .names = "DNS:www.site.test",
             .issuer = &authority(),
             .rsa_bits = 2048}),
  };
  for (const auto& [host, subject] : {std::pair{"www.site.test", "CN=www"},
                                      {"mail.site.test", "CN=any"},
                                      {"localhost", "CN=server"},
                                      {"127.0.0.1", "CN=server"}}) {
    const Outcomes outcomes = co_await shake_hands(trusting(), server, host);
    CHECK(outcomes.client->peer_subject() == subject);
  }
}

SIMULATED_TEST("ALPN takes the server's favourite, and refuses a client with none in common") {
  tls::ClientOptions client = trusting();
  tls::ServerOptions server = showing();
  server.alpn = {"best", "good"};
  const Outcomes silent = co_await shake_hands(client, server);
  CHECK(silent.server->alpn().empty());

  client.alpn = {"other", "good", "best"};
  const Outcomes agreed = co_await shake_hands(client, server);
  CHECK(agreed.client->alpn() == "best");
  CHECK(agreed.server->alpn() == "best");

  client.alpn = {"other"};
  const Outcomes apart = co_await shake_hands(client, server);
  CHECK(mentions(apart.client.message(), "no application protocol"));
  CHECK(mentions(apart.server.message(), "ALPN"));
}

SIMULATED_TEST("a server that asks for certificates lets in only good ones") {
  const auto alice = issue({"alice", "URI:spiffe://test/alice", &authority()});
  const Outcomes good = co_await shake_hands(known_as(alice), asking_for_certificates());
  CHECK(good.server->peer_subject() == "CN=alice");
  CHECK(good.server->peer_names() == support::Trace{"spiffe://test/alice"});

  Outcomes none = co_await shake_hands(trusting(), asking_for_certificates());
  CHECK(none.server.error() == tls::Errc::bad_certificate);
  const auto first_read = co_await leat::attempt(none.client->receive());
  CHECK(first_read.error() == tls::Errc::refused);
  CHECK(mentions(first_read.message(), "certificate required"));
}

SIMULATED_TEST("an optional client certificate may be missing, but not bad") {
  tls::ServerOptions server = asking_for_certificates();
  server.client_certificate_optional = true;
  const Outcomes none = co_await shake_hands(trusting(), server);
  CHECK(none.server->peer_subject().empty());

  const auto forged = issue({"alice", "DNS:alice.test"});
  const Outcomes bad = co_await shake_hands(known_as(forged), server);
  CHECK(bad.server.error() == tls::Errc::unknown_issuer);
}

SIMULATED_TEST("a handshake with a silent peer ends at its limit") {
  auto [near, far] = leat::stream_pair();
  const support::Stopwatch watch;
  const auto server = co_await leat::attempt(usual_server().handshake(far));
  CHECK(server.error() == leat::Errc::timed_out);
  CHECK(watch.elapsed() == 10s);
  const auto client = co_await leat::attempt(usual_client().handshake(near, "localhost"));
  CHECK(client.error() == leat::Errc::timed_out);
  CHECK(watch.elapsed() == 20s);
}

SIMULATED_TEST("a peer that does not speak TLS is named as such") {
  auto [near, far] = leat::stream_pair();
  co_await near.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  const auto server = co_await leat::attempt(usual_server().handshake(far));
  CHECK(mentions(server.message(), "plain HTTP"));

  co_await far.write("HTTP/1.1 400 Bad Request\r\n\r\n");
  const auto client = co_await leat::attempt(usual_client().handshake(near, "localhost"));
  CHECK(mentions(client.message(), "not TLS"));
}

SIMULATED_TEST("OpenSSL's error queue carries nothing from one task to another") {
  const Outcomes refused = co_await shake_hands(trusting(), showing(), "elsewhere.test");
  CHECK(!refused.client);
  CHECK(ERR_peek_error() == 0);

  // Each byte leaves OpenSSL wanting more, which it reports as a failure if it finds an error.
  Ends ends = co_await in_memory(1);
  const auto litter = []() -> Task<> {
    while (true) {
      ERR_raise(ERR_LIB_USER, 1);
      co_await leat::yield();
    }
  };
  std::string text;
  const auto read = [&]() -> Task<> { text = co_await support::read_to_end(ends.server); };
  co_await leat::when_any(leat::when_all(say_last(ends.client, "hello"), read), litter);
  CHECK(text == "hello");
  co_await close_both(ends);
}

SIMULATED_TEST("a certificate's common name is not taken for a host name") {
  for (const std::string& names : support::Trace{"IP:127.0.0.1", "URI:https://example.test/"}) {
    const tls::Identity identity = issue({"localhost", names, &authority()});
    const Outcomes outcomes = co_await shake_hands(trusting(), showing(identity));
    CHECK(outcomes.client.error() == tls::Errc::wrong_host_name);
  }
}
