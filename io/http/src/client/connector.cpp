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

}  // namespace

#ifdef LEAT_HAS_TLS

class Connector::Tls {
 public:
  explicit Tls(const ClientOptions& options)
      : options_{.ca_file = options.ca_file,
                 .certificate_file = options.certificate_file,
                 .key_file = options.key_file,
                 .alpn = {"http/1.1"},
                 .limits = {.handshake_time = Duration::max()}} {
    // A mistake in these should show at once.
    if (!options.ca_file.empty() || !options.certificate_file.empty()) client_.emplace(options_);
  }

  /// Reading the system's certificates takes long, so that waits until they are needed.
  Task<> prepare(const Outgoing& /*request*/) {
    const auto guard = co_await mutex_.lock();
    if (!client_) co_await blocking([this] { client_.emplace(options_); });
  }

  Task<AnyStream> secure(AnyStream stream, const Url& peer) const {
    co_return co_await client_->handshake(std::move(stream), peer.host());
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
  static Task<AnyStream> secure(AnyStream /*stream*/, const Url& /*peer*/) {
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
  AnyStream stream = co_await dial(proxy ? *proxy : request.url);
  if (proxy && !request.url.is_https() && request.upgrade.empty()) {
    co_return std::make_unique<http1::Connection>(std::move(stream), proxy);
  }
  if (proxy) {
    stream = co_await tunnel(std::move(stream), *proxy, request);
    if (request.url.is_https()) stream = co_await tls_->secure(std::move(stream), request.url);
  }
  co_return std::make_unique<http1::Connection>(std::move(stream));
}

Task<AnyStream> Connector::dial(const Url& peer) {
  const std::string address = fmt::format("{}:{}", peer.host(), peer.port());
  AnyStream stream;
  if (options_.dial) {
    stream = co_await options_.dial(address);
  } else {
    stream = co_await TcpStream::connect(address);
  }
  if (peer.is_https()) stream = co_await tls_->secure(std::move(stream), peer);
  co_return stream;
}

}  // namespace leat::http::detail
