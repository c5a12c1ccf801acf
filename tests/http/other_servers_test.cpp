// The client against nginx and nghttpd, plain and over TLS.

#include <leat/tls.hpp>

#include "servers.hpp"
#include "support/backend.hpp"
#include "tls/certificates.hpp"

namespace http = leat::http;
using namespace support;
using http::Response;
using http::Versions;
using leat::Task;

namespace {

using Use = std::function<Task<>(const http::Client&, std::string)>;

http::ClientOptions trusting(Versions versions = Versions::negotiated) {
  return {.ca_file = fixture::authority().certificate_file, .proxy = "", .versions = versions};
}

/// Runs `use` with a new client for each scheme. Over TLS the version is negotiated.
SiteUser with_each_scheme(Versions if_plain, Use use) {
  return [if_plain, user = std::move(use)](std::string plain, std::string secure) -> Task<> {
    co_await user(http::Client(trusting(if_plain)), plain);
    co_await user(http::Client(trusting()), secure);
  };
}

void against_nginx(const std::string& locations, const Use& use) {
  for (const Versions versions : {Versions::only_http1, Versions::only_http2}) {
    const NginxSetup setup{"client_max_body_size 4m;", locations, versions == Versions::only_http2};
    INFO(setup.speaks_http2);
    leat::run(with_nginx, setup, with_each_scheme(versions, use));
  }
}

Task<> copy_until_over(leat::TcpStream& from, leat::TcpStream& to) {
  while (true) {
    const auto bytes = co_await leat::attempt(from.receive());
    if (!bytes || bytes->empty()) co_return;
    co_await to.write(*bytes);
  }
}

}  // namespace

TEST_SUITE("nginx" * doctest::skip(find_program("nginx").empty())) {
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
    for (const bool speaks_http2 : {false, true}) {
      const std::string answer = "return 200 $ssl_server_name,$http_proxy_authorization;";
      leat::run(with_nginx, NginxSetup{"", answer, speaks_http2}, use);
    }
  }

  TEST_CASE("HTTP/2 is used where it is offered and allowed, but never to switch protocols") {
    for (const bool speaks_http2 : {false, true}) {
      const auto use = [&](std::string /*plain*/, std::string secure) -> Task<> {
        const http::Client client(trusting());
        const Response usual = co_await client.get(secure);
        CHECK(usual.body() == (speaks_http2 ? "HTTP/2.0" : "HTTP/1.1"));
        // It is asked in HTTP/1.1, or nginx would not see the header.
        const auto upgraded = co_await leat::attempt(client.upgrade(secure, "other"));
        CHECK(upgraded.error().value() == 418);
        const Response old = co_await http::Client(trusting(Versions::only_http1)).get(secure);
        CHECK(old.body() == "HTTP/1.1");
        const http::Client strict(trusting(Versions::only_http2));
        const auto insisted = co_await leat::attempt(strict.get(secure));
        CHECK(static_cast<bool>(insisted) == speaks_http2);
      };
      const std::string answer = "if ($http_upgrade) { return 418; } return 200 $server_protocol;";
      leat::run(with_nginx, NginxSetup{"", answer, speaks_http2}, use);
    }
  }

  TEST_CASE("no request is lost when nginx ends its connections under them") {
    const auto post_many = [](const http::Client& client, std::string site) -> Task<> {
      co_await leat::when_all(Ints(100), [&](int) -> Task<> {
        const Response response = co_await client.post(site, "data");
        CHECK(response.body() == "ok");
      });
    };
    against_nginx("keepalive_requests 7; return 200 ok;", post_many);
  }
}

TEST_CASE("bodies and trailers come back from nghttpd" *
          doctest::skip(find_program("nghttpd").empty())) {
  const auto use = [](const http::Client& client, std::string site) -> Task<> {
    co_await leat::when_all(
        std::vector<std::size_t>{1, 65'535, 65'536, 3'000'000}, [&](std::size_t size) -> Task<> {
          const std::string text = patterned(size);
          const Response whole = co_await client.post(site, text);
          CHECK((whole.body() == text));
          const auto produce = [&](http::BodyWriter& out) -> Task<> {
            co_await out.write(text);
            out.add_trailer("Sent", "all");
          };
          Response streamed = co_await client.stream("PUT", site, http::Body::stream(produce));
          co_await streamed.read_body();
          CHECK((streamed.body() == text));
          CHECK(streamed.trailers().get("Done") == "yes");
        });
    const Response missing = co_await client.get(site + "/missing");
    CHECK(missing.status() == 404);
  };
  leat::run(with_nghttpd, with_each_scheme(Versions::only_http2, use));
}
