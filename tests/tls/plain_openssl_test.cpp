// Against a peer that is OpenSSL alone, for what leat's own client and server never do.

#include <memory>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "fixture.hpp"

using namespace fixture;

namespace {

using SavedSession = std::unique_ptr<SSL_SESSION, decltype(&SSL_SESSION_free)>;

/// Set it up through `context` before `start`, and through `ssl` after.
class PlainPeer {
 public:
  PlainPeer(const SSL_METHOD* side, leat::MemoryStream stream)
      : context_(SSL_CTX_new(side), SSL_CTX_free), stream_(std::move(stream)) {}

  SSL_CTX* context() { return context_.get(); }
  SSL* ssl() { return ssl_.get(); }
  leat::MemoryStream& stream() { return stream_; }

  void start() {
    ssl_.reset(SSL_new(context()));
    SSL_set_bio(ssl(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_is_server(ssl()) == 1 ? SSL_set_accept_state(ssl()) : SSL_set_connect_state(ssl());
  }

  /// Leaves its last output unsent.
  Task<> handshake() {
    while (SSL_do_handshake(ssl()) != 1) co_await exchange();
  }

  Task<std::string> read() {
    std::array<char, 64> room{};
    std::size_t size = 0;
    while (SSL_read_ex(ssl(), room.data(), room.size(), &size) != 1) co_await exchange();
    co_return std::string(room.data(), size);
  }

  std::string take_output() {
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(ssl())), ' ');
    BIO_read(SSL_get_wbio(ssl()), bytes.data(), int(bytes.size()));
    return bytes;
  }

 private:
  Task<> exchange() {
    if (!SSL_want_read(ssl())) throw std::runtime_error(ERR_error_string(ERR_get_error(), nullptr));
    co_await stream_.write(take_output());
    const leat::Buffer input = co_await stream_.receive();
    if (input.empty()) throw std::runtime_error("leat's side has gone");
    BIO_write(SSL_get_rbio(ssl()), input.data(), int(input.size()));
  }

  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_{nullptr, SSL_free};
  leat::MemoryStream stream_;
};

/// Connects a plain client, which `set_up` may change first, and gives its session.
template <class SetUp>
Task<SavedSession> greet_plain_client(const tls::Server& server, SetUp set_up, bool& resumed) {
  auto ends = leat::stream_pair();
  PlainPeer client(TLS_client_method(), std::move(ends.first));
  client.start();
  set_up(client.ssl());
  const auto greet = [&]() -> Task<> {
    tls::Stream stream = co_await server.handshake(ends.second);
    co_await stream.write("hello");
  };
  const auto outcomes = co_await leat::when_all(client.read(), greet);
  CHECK(std::get<0>(outcomes) == "hello");
  resumed = SSL_session_reused(client.ssl()) == 1;
  co_return SavedSession(SSL_SESSION_dup(SSL_get_session(client.ssl())), SSL_SESSION_free);
}

/// OpenSSL can be built without it.
bool has_dhe() {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                  SSL_CTX_free);
  const bool found = SSL_CTX_set_cipher_list(context.get(), "DHE+AESGCM") == 1;
  ERR_clear_error();
  return found;
}

int pad_ticket(SSL* ssl, void* /*unused*/) {
  const std::string padding(2000, 'x');
  return SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), padding.data(), padding.size());
}

}  // namespace

SIMULATED_TEST("a write waits for the rest of a session ticket, whether or not a task reads") {
  for (const bool reads_meanwhile : std::array{false, true}) {
    auto ends = leat::stream_pair();
    PlainPeer server(TLS_server_method(), std::move(ends.second));
    SSL_CTX_use_certificate_chain_file(server.context(), localhost().certificate_file.c_str());
    SSL_CTX_use_PrivateKey_file(server.context(), localhost().key_file.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_set_max_send_fragment(server.context(), 512);
    SSL_CTX_set_session_ticket_cb(server.context(), pad_ticket, nullptr, nullptr);
    server.start();
    auto shaken = co_await leat::when_all(usual_client().handshake(ends.first, "localhost"),
                                          server.handshake());
    tls::Stream& client = std::get<0>(shaken);

    const std::string tickets = server.take_output();
    co_await server.stream().write(tickets.substr(0, 1000));
    co_await leat::timeout(1s, client.receive());
    const auto send_rest = [&]() -> Task<std::string> {
      co_await leat::sleep(1s);
      co_await server.stream().write(tickets.substr(1000));
      co_return co_await server.read();
    };
    const auto maybe_read = [&]() -> Task<> {
      if (reads_meanwhile) co_await leat::timeout(1h, client.receive());
    };
    const auto outcomes =
        co_await leat::when_all(maybe_read, leat::timeout(2s, client.write("words")), send_rest);
    CHECK(!std::get<1>(outcomes).timed_out());
    CHECK(std::get<2>(outcomes) == "words");
  }
}

SIMULATED_TEST("a ticket outlasts a change of keys, and its key is gone after three hours") {
  const tls::Server server(showing());
  bool resumed = false;
  const SavedSession first = co_await greet_plain_client(server, [](SSL*) {}, resumed);
  for (const bool is_late : std::array{false, true}) {
    co_await leat::sleep(90min);
    const SavedSession fresh = co_await greet_plain_client(server, [](SSL*) {}, resumed);
    // A ticket begins with the name of its key.
    const auto key_of = [](const SavedSession& session) {
      const unsigned char* ticket = nullptr;
      std::size_t size = 0;
      SSL_SESSION_get0_ticket(session.get(), &ticket, &size);
      return std::string(ticket, ticket + 16);
    };
    CHECK(key_of(fresh) != key_of(first));

    const SavedSession offered(SSL_SESSION_dup(first.get()), SSL_SESSION_free);
    co_await greet_plain_client(
        server, [&](SSL* ssl) { SSL_set_session(ssl, offered.get()); }, resumed);
    CHECK(resumed != is_late);
  }
}

SIMULATED_TEST("with an RSA and an ECDSA identity for one name, each client gets what it can use") {
  tls::ServerOptions options = showing(issue({"ecdsa", "DNS:localhost", &authority()}));
  options.other_identities.push_back(issue({"rsa", "DNS:localhost", &authority(), -1, 1, 2048}));
  const tls::Server server(options);
  const support::Trace ciphers{"ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-RSA-AES128-GCM-SHA256"};
  for (const std::string& cipher : ciphers) {
    for (const bool names_host : std::array{false, true}) {
      CAPTURE(cipher);
      const auto set_up = [&](SSL* ssl) {
        SSL_set_max_proto_version(ssl, TLS1_2_VERSION);
        SSL_set_cipher_list(ssl, cipher.c_str());
        if (names_host) SSL_set_tlsext_host_name(ssl, "localhost");
      };
      bool resumed = false;
      const SavedSession session = co_await greet_plain_client(server, set_up, resumed);
      CHECK(SSL_CIPHER_get_name(SSL_SESSION_get0_cipher(session.get())) == cipher);
    }
  }
}

SIMULATED_TEST("a server passes over DHE, and says why it refuses a client that has only that" *
               doctest::skip(!has_dhe())) {
  const tls::Server server(showing(issue({"rsa", "DNS:localhost", &authority(), -1, 1, 2048})));
  const auto offer = [](const char* ciphers) {
    return [ciphers](SSL* ssl) {
      SSL_set_max_proto_version(ssl, TLS1_2_VERSION);
      SSL_set_cipher_list(ssl, ciphers);
    };
  };
  bool resumed = false;
  const SavedSession session =
      co_await greet_plain_client(server, offer("DHE+AESGCM:ECDHE+AESGCM"), resumed);
  CHECK(SSL_CIPHER_get_kx_nid(SSL_SESSION_get0_cipher(session.get())) == NID_kx_ecdhe);

  auto ends = leat::stream_pair();
  PlainPeer client(TLS_client_method(), std::move(ends.first));
  client.start();
  offer("DHE+AESGCM")(client.ssl());
  SSL_do_handshake(client.ssl());
  co_await client.stream().write(client.take_output());
  const auto refused = co_await leat::attempt(server.handshake(ends.second));
  CHECK(support::mentions(refused.message(), "no shared cipher"));
}

SIMULATED_TEST("a client can use a server that has only DHE" * doctest::skip(!has_dhe())) {
  const auto identity = issue({"rsa", "DNS:localhost", &authority(), -1, 1, 2048});
  auto ends = leat::stream_pair();
  PlainPeer server(TLS_server_method(), std::move(ends.second));
  SSL_CTX_use_certificate_chain_file(server.context(), identity.certificate_file.c_str());
  SSL_CTX_use_PrivateKey_file(server.context(), identity.key_file.c_str(), SSL_FILETYPE_PEM);
  SSL_CTX_set_max_proto_version(server.context(), TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(server.context(), "DHE+AESGCM");
  SSL_CTX_set_dh_auto(server.context(), 1);
  server.start();
  const auto answer = [&]() -> Task<> {
    co_await server.handshake();
    co_await server.stream().write(server.take_output());
  };
  const auto shaken =
      co_await leat::when_all(usual_client().handshake(ends.first, "localhost"), answer);
  CHECK(std::get<0>(shaken).cipher().starts_with("TLS_DHE_RSA"));
}
