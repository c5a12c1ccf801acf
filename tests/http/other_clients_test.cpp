// The server against curl, h2load and Python's h2, plain and over TLS.

#include <leat/tls.hpp>

#include "servers.hpp"
#include "support/backend.hpp"
#include "tls/certificates.hpp"

namespace http = leat::http;
using namespace support;
using http::Response;
using leat::Task;

namespace {

/// The one that Debian's modules are for.
constexpr const char* system_python = "/usr/bin/python3";

bool has_h2() {
  if (!std::filesystem::exists(system_python)) return false;
  const leat::Command import = leat::Command(system_python, "-c", "import h2").check(false);
  return leat::run([&] { return import.run(); }).status == 0;
}

Response repeat_back(http::Request& request) {
  return Response::stream([&request](http::BodyWriter& out) -> Task<> {
    while (true) {
      const std::string_view piece = co_await request.read_some();
      if (piece.empty()) break;
      co_await out.write(piece);
    }
    out.add_trailer("Heard", request.trailers().get("Said").value_or(""));
  });
}

/// Runs `use` with "http://...", and then with "https://...".
void against_server(const std::function<Task<>(std::string)>& use) {
  http::Router router;
  router.get("/version",
             [](http::Request& request) { return Response(std::string(request.version())); });
  router.post("/echo", [](http::Request& request) -> Task<Response> {
    co_return Response(co_await request.body());
  });
  router.post("/mirror", repeat_back);
  http::Server server(std::move(router));
  const leat::tls::Server tls({.certificate_file = fixture::localhost().certificate_file,
                               .key_file = fixture::localhost().key_file,
                               .alpn = {"h2", "http/1.1"}});
  const CapturedLog log;
  leat::run([&]() -> Task<> {
    auto plain = leat::TcpListener::bind("127.0.0.1:0");
    auto secure = leat::TcpListener::bind("127.0.0.1:0");
    const auto serve = [&](leat::tls::Stream& stream) { return server.serve_stream(stream); };
    const auto use_both = [&]() -> Task<> {
      co_await use("http://" + plain.address().to_string());
      co_await use("https://" + secure.address().to_string());
    };
    co_await leat::when_any(server.serve(plain), tls.serve(secure, serve), use_both());
  });
  CHECK(log.lines == Trace());
}

leat::Command curl(const std::string& version, const std::string& url) {
  return leat::Command("curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*",
                       "--cacert", fixture::authority().certificate_file, version, url);
}

}  // namespace

TEST_CASE("curl gets either version from one port" * doctest::skip(find_program("curl").empty())) {
  against_server([](std::string site) -> Task<> {
    const bool is_secure = site.starts_with("https");
    // Without TLS, this one sends Upgrade: h2c.
    const auto offered = co_await curl("--http2", site + "/version").run();
    CHECK(offered.out == (is_secure ? "HTTP/2" : "HTTP/1.1"));
    const std::string http2 = is_secure ? "--http2" : "--http2-prior-knowledge";
    const auto known = co_await curl(http2, site + "/version").run();
    CHECK(known.out == "HTTP/2");

    const std::string text = patterned(3'000'000);
    for (const std::string& version : {std::string("--http1.1"), http2}) {
      leat::Command upload = curl(version, site + "/echo");
      upload.arg("--data-binary").arg("@-").input_text(text);
      const auto echoed = co_await upload.run();
      CHECK((echoed.out == text));
    }
  });
}

TEST_CASE("all of h2load's requests succeed" * doctest::skip(find_program("h2load").empty())) {
  const std::string upload = fixture::save(patterned(100'000));
  against_server([&](std::string site) -> Task<> {
    const leat::Command gets("h2load", "-n2000", "-c4", "-m200", site + "/version");
    const auto got = co_await gets.run();
    CHECK(mentions(got.out, "2000 succeeded"));
    // With windows of 1 KiB for a stream and 4 KiB for the connection.
    const leat::Command posts("h2load", "-n20", "-m10", "-w10", "-W12", "-d", upload,
                              site + "/echo");
    const auto posted = co_await posts.run();
    CHECK(mentions(posted.out, "20 succeeded"));
    CHECK(mentions(posted.out, "(2000000) data"));
  });
}

TEST_CASE("Python's h2 streams both ways, with trailers" * doctest::skip(!has_h2())) {
  against_server([](std::string site) -> Task<> {
    const leat::Command client(system_python, H2_CLIENT, site + "/mirror",
                               fixture::authority().certificate_file);
    const auto result = co_await client.run();
    CHECK(result.out == "5 streams came back whole\n");
  });
}
