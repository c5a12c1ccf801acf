// Against the `openssl` program.

#include <array>
#include <cstdio>

#include "fixture.hpp"

using namespace fixture;

namespace {

/// Lets `openssl` speak what it would otherwise refuse.
constexpr std::string_view obsolete = "-tls1_1 -cipher DEFAULT@SECLEVEL=0";

/// `openssl s_server`, which answers each line with its reverse, for one connection.
class OpensslServer {
 public:
  explicit OpensslServer(std::string_view flags) {
    const std::string command = fmt::format(
        "timeout 30 openssl s_server -accept 127.0.0.1:0 -naccept 1 -rev -cert {} -key {} {} "
        "</dev/null 2>&1",
        localhost().certificate_file, localhost().key_file, flags);
    output_ = popen(command.c_str(), "re");
    std::array<char, 256> line{};
    while (address.empty() && std::fgets(line.data(), line.size(), output_) != nullptr) {
      if (std::string_view(line.data()).starts_with("ACCEPT ")) address = line.data() + 7;
    }
  }
  OpensslServer(const OpensslServer&) = delete;
  OpensslServer& operator=(const OpensslServer&) = delete;
  ~OpensslServer() { pclose(output_); }

  std::string address;

 private:
  std::FILE* output_;
};

/// Answers one line with what it knows of the client.
Task<> describe_client(tls::Stream& stream) {
  leat::Reader in(stream);
  const auto line = co_await in.read_line();
  co_await stream.write(fmt::format("<{} {} {} {}>\n", line.value(), stream.server_name(),
                                    stream.alpn(), stream.peer_subject()));
}

/// What `openssl s_client` prints when it sends a line to our server, once for each of `flags`.
Task<std::string> s_client(tls::ServerOptions options, support::Trace flags) {
  const tls::Server server(options);
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  std::string output;
  const auto clients = [&]() -> Task<> {
    for (const std::string& each : flags) {
      output += co_await output_of(
          fmt::format("echo hello | timeout 30 openssl s_client -connect {} -CAfile {} -ign_eof "
                      "-verify_return_error -verify_hostname localhost -servername localhost {}; "
                      "echo status $?",
                      listener.address().to_string(), authority().certificate_file, each));
    }
    listener.shutdown(10s);
  };
  co_await leat::when_all(server.serve(listener, describe_client), clients);
  co_return output;
}

}  // namespace

IO_TEST("s_client talks to our server, with a certificate, and resumes its session") {
  tls::ServerOptions options = showing();
  options.alpn = {"lines"};
  options.client_ca_file = authority().certificate_file;
  const auto alice = issue({"alice", "DNS:alice.test", &authority()});
  for (const char* version : {"2", "3"}) {
    const std::string session = save("");
    const support::Trace flags{
        fmt::format("-tls1_{} -alpn lines -sess_out {} -cert {} -key {}", version, session,
                    alice.certificate_file, alice.key_file),
        fmt::format("-tls1_{} -alpn lines -sess_in {}", version, session)};
    const std::string output = co_await s_client(options, flags);
    INFO(output);
    const std::size_t resumed = output.find(fmt::format("Reused, TLSv1.{}", version));
    REQUIRE(resumed != std::string::npos);
    for (const std::string& each : {output.substr(0, resumed), output.substr(resumed)}) {
      CHECK(mentions(each, "<hello localhost lines CN=alice>"));
      CHECK(mentions(each, "closed\nstatus 0"));
    }
  }
}

IO_TEST("our server refuses versions that are too old, and ciphers that are too weak") {
  const support::CapturedLog log;
  tls::ServerOptions options = showing();
  const support::Trace old{std::string(obsolete), "-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA"};
  std::string output = co_await s_client(options, old);
  options.min_version = tls::Version::tls1_3;
  const support::Trace recent{"-tls1_2"};
  output += co_await s_client(options, recent);
  CHECK(!mentions(output, "<hello"));
  REQUIRE(log.lines.size() == 3);
  CHECK(mentions(log.lines[0], "too old"));
  CHECK(mentions(log.lines[1], "no shared cipher"));
  CHECK(mentions(log.lines[2], "too old"));
}

IO_TEST("our client talks to s_server, with a certificate") {
  const auto alice = issue({"alice", "DNS:alice.test", &authority()});
  const tls::Client client({.ca_file = authority().certificate_file,
                            .certificate_file = alice.certificate_file,
                            .key_file = alice.key_file,
                            .alpn = {"lines"}});
  for (const auto& [flag, version] :
       {std::pair{"-tls1_2", tls::Version::tls1_2}, {"-tls1_3", tls::Version::tls1_3}}) {
    const OpensslServer server(
        fmt::format("{} -alpn lines -Verify 1 -verify_return_error -CAfile {}", flag,
                    authority().certificate_file));
    tls::Stream stream = co_await client.connect(server.address);
    CHECK(stream.version() == version);
    CHECK(stream.alpn() == "lines");
    co_await stream.write("hello\n");
    leat::Reader in(stream);
    const auto line = co_await in.read_line();
    CHECK(line == "olleh");
    co_await stream.close();
  }
}

IO_TEST("our client refuses a server whose version is too old") {
  const OpensslServer server(obsolete);
  const auto stream = co_await leat::attempt(usual_client().connect(server.address));
  CHECK(mentions(stream.message(), "version"));
}
