#include "connector.hpp"

#include <fmt/format.h>

#include <leat/http/response.hpp>
#include <leat/io/tcp.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/mutex.hpp>
#include <leat/runtime/timeout.hpp>
#ifdef LEAT_HAS_TLS
#include <leat/tls/client.hpp>
#endif

#include "http1/client_connection.hpp"
#include "http2/client_connection.hpp"

namespace leat::http::detail {
namespace {

/// Has the proxy at the other end of `stream` join it to the origin of `request`.
Task<AnyStream> tunnel(AnyStream stream, const Url& proxy, const Outgoing& request) {
  Outgoing connect{.method = "CONNECT",
                   .url = Url(request.url.origin()),
                   .header_size = request.header_size,
                   .body_size = request.body_size,
                   .response_time = Duration::max(),
                   .transfer_time = request.transfer_time};
  http1::Connection connection(std::move(stream), proxy);
  const std::unique_ptr<ClientExchange> exchange = connection.begin(connect);
  const std::optional<ResponseHead> head = co_await exchange->send();
  if (!head) exchange->throw_lost();
  if (head->status / 100 != 2) {
    request.fail({head->status, status_category()},
                 fmt::format("the proxy {} refused a tunnel", proxy.authority()));
  }
  co_return exchange->take_stream();
}

/// A stream to a server, and whether TLS has agreed on HTTP/2 for it.
struct Secured {
  AnyStream stream;
  bool agreed_on_http2;
};

}  // namespace

#ifdef LEAT_HAS_TLS

class Connector::Tls {
 public:
  explicit Tls(const ClientOptions& options)
      : options_{.ca_file = options.ca_file,
                 .certificate_file = options.certificate_file,
                 .key_file = options.key_file,
                 .limits = {.handshake_time = Duration::max()}} {
    // A mistake in these should show at once.
    if (!options.ca_file.empty() || !options.certificate_file.empty()) client_.emplace(options_);
  }

  /// Reading the system's certificates takes long, so that waits until they are needed.
  Task<> prepare(const Outgoing& /*request*/) {
    const auto guard = co_await mutex_.lock();
    if (!client_) co_await blocking([this] { client_.emplace(options_); });
  }

  Task<Secured> secure(AnyStream stream, const Url& peer, Versions versions) const {
    std::vector<std::string> alpn;
    if (versions != Versions::only_http1) alpn.emplace_back("h2");
    if (versions != Versions::only_http2) alpn.emplace_back("http/1.1");
    tls::Stream secured = co_await client_->handshake(std::move(stream), peer.host(), alpn);
    const bool agreed_on_http2 = secured.alpn() == "h2";
    co_return Secured{std::move(secured), agreed_on_http2};
  }

 private:
  const tls::ClientOptions options_;
  Mutex mutex_;
  std::optional<tls::Client> client_;
};

#else

class Connector::Tls {
 public:
  explicit Tls(const ClientOptions& /*options*/) {}

  static Task<> prepare(const Outgoing& request) {
    request.fail(Errc::misuse, "HTTPS needs leat-tls, and leat was built without it");
  }
  static Task<Secured> secure(AnyStream /*stream*/, const Url& /*peer*/, Versions /*versions*/) {
    leat::detail::fail(Errc::misuse, "use HTTPS without leat-tls");
  }
};

#endif

Connector::Connector(const ClientOptions& options)
    : options_(options), proxies_(options), tls_(std::make_unique<Tls>(options)) {}

Connector::~Connector() = default;

Task<std::unique_ptr<ClientConnection>> Connector::connect(const Outgoing& request) {
  const std::optional<Url> proxy = proxies_.for_url(request.url);
  if (request.url.is_https() || (proxy && proxy->is_https())) co_await tls_->prepare(request);
  auto opened = co_await timeout(options_.connect_time, open(request, proxy));
  if (opened.timed_out()) request.fail(Errc::timed_out, "no connection within connect_time");
  co_return std::move(opened).value();
}

Task<std::unique_ptr<ClientConnection>> Connector::open(const Outgoing& request,
                                                        const std::optional<Url>& proxy) {
  const Versions versions = versions_for(request);
  const bool is_https = request.url.is_https();
  bool speaks_http2 = versions == Versions::only_http2;
  AnyStream stream = co_await dial(proxy ? *proxy : request.url);
  if (proxy && proxy->is_https()) {
    Secured secured = co_await tls_->secure(std::move(stream), *proxy, Versions::only_http1);
    stream = std::move(secured.stream);
  }
  if (proxy && !is_https && !speaks_http2 && request.upgrade.empty()) {
    co_return std::make_unique<http1::Connection>(std::move(stream), proxy);
  }
  if (proxy) stream = co_await tunnel(std::move(stream), *proxy, request);
  if (is_https) {
    Secured secured = co_await tls_->secure(std::move(stream), request.url, versions);
    if (speaks_http2 && !secured.agreed_on_http2) {
      request.fail(Errc::malformed, "the server does not offer HTTP/2");
    }
    speaks_http2 = secured.agreed_on_http2;
    stream = std::move(secured.stream);
  }
  if (speaks_http2)
    co_return co_await http2::Connection::open(std::move(stream), options_, request);
  co_return std::make_unique<http1::Connection>(std::move(stream));
}

Task<AnyStream> Connector::dial(const Url& peer) {
  const std::string address = fmt::format("{}:{}", peer.host(), peer.port());
  if (options_.dial) co_return co_await options_.dial(address);
  co_return co_await TcpStream::connect(address);
}

Versions Connector::versions_for(const Outgoing& request) const noexcept {
  if (!request.upgrade.empty()) return Versions::only_http1;
  const bool cannot_ask = options_.versions == Versions::negotiated && !request.url.is_https();
  return cannot_ask ? Versions::only_http1 : options_.versions;
}

}  // namespace leat::http::detail
