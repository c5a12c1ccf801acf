// The client against nginx, plain and over TLS.

#include "nginx.hpp"

#include <leat/tls.hpp>

#include "support/backend.hpp"
#include "tls/certificates.hpp"

namespace http = leat::http;
using namespace support;
using http::Response;
using leat::Task;

namespace {

using Use = std::function<Task<>(const http::Client&, std::string)>;

http::ClientOptions trusting() {
  return {.ca_file = fixture::authority().certificate_file, .proxy = ""};
}

/// Runs `use` with a new client for each scheme.
void against_nginx(const std::string& locations, const Use& use) {
  const auto both = [&](std::string plain, std::string secure) -> Task<> {
    co_await use(http::Client(trusting()), plain);
    co_await use(http::Client(trusting()), secure);
  };
  leat::run(with_nginx, "client_max_body_size 4m;", locations, both);
}

Task<> copy_until_over(leat::TcpStream& from, leat::TcpStream& to) {
  while (true) {
    const auto bytes = co_await leat::attempt(from.receive());
    if (!bytes || bytes->empty()) co_return;
    co_await to.write(*bytes);
  }
}

}  // namespace

TEST_SUITE("nginx" * doctest::skip(nginx_program().empty())) {
  TEST_CASE("files go up and come down, whole, in chunks and in gzip") {
    const std::string locations = R"(
        root .; dav_methods PUT DELETE; gzip on; gzip_types *;
        add_header Requests $connection_requests always;
        location /trailed/ { alias ./; add_trailer Asked $request_method; })";
    against_nginx(locations, [](const http::Client& client, std::string site) -> Task<> {
      const std::string text = patterned(3'000'000);
      const Response sized = co_await client.put(site + "/a b", text);
      CHECK(sized.status() == 201);
      const Response zipped = co_await client.get(site + "/a b");
      CHECK(zipped.header("ETag").value().starts_with("W/"));
      CHECK((zipped.body() == text));

      const auto twice = [&](http::BodyWriter& out) -> Task<> {
        co_await out.write("again ");
        co_await out.write(text);
      };
      const Response chunked = co_await client.put(site + "/a b", http::Body::stream(twice));
      CHECK(chunked.status() == 204);
      const Response head = co_await client.head(site + "/a b");
      CHECK(head.body().empty());
      const http::RequestOptions start{.headers = {{"Range", "bytes=0-6"}}};
      const Response part = co_await client.get(site + "/a b", start);
      CHECK(part.body() == "again 0");

      Response streamed = co_await client.stream("GET", site + "/trailed/a b");
      co_await streamed.read_body();
      CHECK(streamed.body().size() == text.size() + 6);
      CHECK(streamed.trailers().get("Asked") == "GET");
      const Response deleted = co_await client.request("DELETE", site + "/a b");
      CHECK(deleted.header("Requests") == "7");

      const Response refused = co_await client.put(site + "/large", flood());
      CHECK(refused.status() == 413);
    });
  }

  TEST_CASE("connections that nginx ends are replaced, and its redirects and 429s are understood") {
    const std::string locations = R"(
        location /few { keepalive_requests 3; return 200 ok; }
        location /brief { keepalive_timeout 5ms; return 200 ok; }
        location /moved { return 308 /few; }
        location /busy { add_header Retry-After 2 always; return 429; })";
    against_nginx(locations, [](const http::Client& client, std::string site) -> Task<> {
      for (int n = 0; n < 10; ++n) {
        const Response moved = co_await client.post(site + "/moved", "data");
        CHECK(moved.body() == "ok");
      }
      for (int pause = 0; pause < 10; ++pause) {
        const Response brief = co_await client.get(site + "/brief");
        CHECK(brief.body() == "ok");
        co_await leat::sleep(pause * 1ms);
      }
      const Response busy = co_await client.get(site + "/busy");
      CHECK(busy.retry_after() == 2s);
      CHECK_THROWS_AS(busy.check(), leat::Overloaded);
    });
  }

  TEST_CASE("HTTPS is verified, directly and through a proxy's tunnel") {
    const auto use = [](std::string /*plain*/, std::string secure) -> Task<> {
      const http::Client wary({.proxy = ""});
      const auto untrusted = co_await leat::attempt(wary.get(secure));
      CHECK(untrusted.error() == leat::tls::Errc::unknown_issuer);

      // This proxy joins every tunnel to nginx, whatever name is asked for.
      Trace asked;
      const auto join = [&](leat::TcpStream near) -> Task<> {
        asked.push_back(co_await read_some(near));
        leat::TcpStream far = co_await leat::TcpStream::connect(http::Url(secure).authority());
        co_await near.write("HTTP/1.1 200 Joined\r\n\r\n");
        co_await leat::when_any(copy_until_over(near, far), copy_until_over(far, near));
      };
      auto proxy = leat::TcpListener::bind("127.0.0.1:0");
      const auto fetch = [&]() -> Task<> {
        http::ClientOptions options = trusting();
        options.proxy = "http://me:pw@" + proxy.address().to_string();
        const http::Client client(options);
        const Response page = co_await client.get("https://localhost/");
        CHECK(page.body() == "localhost,");
        const auto other_name = co_await leat::attempt(client.get("https://other.test/"));
        CHECK(other_name.error() == leat::tls::Errc::wrong_host_name);
      };
      co_await leat::when_any(proxy.serve(join), fetch);
      CHECK(asked.at(0) ==
            "CONNECT localhost:443 HTTP/1.1\r\nHost: localhost:443\r\n"
            "Proxy-Authorization: Basic bWU6cHc=\r\n\r\n");
    };
    leat::run(with_nginx, "", "return 200 $ssl_server_name,$http_proxy_authorization;", use);
  }
}
