#include <cstdlib>
#include <map>

#include "web.hpp"

using namespace support;
using leat::Task;

namespace {

/// Replaces all the proxy variables, for its own lifetime.
class ProxyVariables {
 public:
  explicit ProxyVariables(const std::map<std::string, std::string>& values) {
    for (const char* name : {"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy",
                             "ALL_PROXY", "no_proxy", "NO_PROXY", "REQUEST_METHOD"}) {
      const char* before = std::getenv(name);
      saved_[name] = before != nullptr ? before : "";
      set(name, values.contains(name) ? values.at(name) : "");
    }
  }
  ProxyVariables(const ProxyVariables&) = delete;
  ProxyVariables& operator=(const ProxyVariables&) = delete;
  ~ProxyVariables() {
    for (const auto& [name, value] : saved_) set(name, value);
  }

 private:
  static void set(const std::string& name, const std::string& value) {
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  }

  std::map<std::string, std::string> saved_;
};

}  // namespace

TEST_CASE("a proxy is given the whole URL, and its own credentials") {
  http::Router router;
  router.get("/{path...}", describe);
  Web web(router);
  web.options.proxy = "me:pw@proxy.test:3128";
  web.run([](http::Client& client) -> Task<> {
    const http::Response seen = co_await client.get("http://a.test:81/x?y");
    CHECK(seen.body().starts_with("GET http://a.test:81/x?y\r\nHost: a.test:81\r\n"));
    CHECK(mentions(seen.body(), "Proxy-Authorization: Basic bWU6cHc=\r\n"));
  });
  CHECK(web.dialled == Trace{"proxy.test:3128"});
}

TEST_CASE(
    "a tunnel that the proxy refuses is an error, and the proxy learns no more than the host") {
  std::string asked;
  Web web([&](leat::MemoryStream stream) -> Task<> {
    asked = co_await read_head(stream);
    co_await stream.write("HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n");
  });
  web.options.proxy = "http://proxy.test";
  web.run([](http::Client& client) -> Task<> {
    const auto result = co_await leat::attempt(client.upgrade("http://me:pw@a.test/x", "other"));
    CHECK(result.error().value() == 407);
    CHECK(mentions(result.message(), "proxy.test"));
  });
  CHECK(asked == "CONNECT a.test:80 HTTP/1.1\r\nHost: a.test:80\r\n\r\n");
}

TEST_SUITE("http sockets") {
  IO_TEST("the proxy variables decide, unless the options do") {
    // One server plays both parts, and the target's form shows which it was asked to be.
    http::Server server(describe);
    auto listener = leat::TcpListener::bind("127.0.0.1:0");
    const std::string here = listener.address().to_string();
    const std::string port = std::to_string(listener.address().port());
    struct Case {
      std::map<std::string, std::string> variables;
      bool is_proxied;
      std::string host = "127.0.0.1";
      std::optional<std::string> option{};
    };
    const std::vector<Case> cases{
        {{}, false},
        {{{"http_proxy", here}}, true},
        {{{"http_proxy", here}}, false, "127.0.0.1", ""},
        {{{"HTTP_PROXY", "http://" + here + "/"}}, true},
        {{{"HTTP_PROXY", here}, {"REQUEST_METHOD", "GET"}}, false},
        {{{"https_proxy", here}}, false},
        {{{"ALL_PROXY", here}, {"no_proxy", "0.0.1,127.0.0.2/31,127.0.0.1:1,::1"}}, true},
        {{{"http_proxy", here}, {"NO_PROXY", "*"}}, false},
        {{{"http_proxy", here}, {"no_proxy", "a, 127.0.0.0/9"}}, false},
        {{{"http_proxy", here}, {"no_proxy", here}}, false},
        {{{"http_proxy", here}, {"no_proxy", ".LocalHost"}}, false, "localhost"},
        {{{"http_proxy", here}, {"no_proxy", "host"}}, true, "localhost"},
    };
    const auto try_all = [&]() -> Task<> {
      for (const Case& each : cases) {
        const ProxyVariables variables(each.variables);
        const http::Client client({.proxy = each.option});
        const http::Response seen =
            co_await client.get(fmt::format("http://{}:{}/", each.host, port));
        CAPTURE(&each - cases.data());
        CHECK(seen.body().starts_with("GET http://") == each.is_proxied);
      }
      const ProxyVariables socks({{"all_proxy", "socks5://" + here}});
      const auto refused = co_await leat::attempt(http::Client().get("http://" + here));
      CHECK(mentions(refused.message(), "proxy"));
    };
    co_await leat::when_any(server.serve(listener), try_all);
  }
}
