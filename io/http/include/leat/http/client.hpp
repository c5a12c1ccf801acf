#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include <leat/http/body.hpp>
#include <leat/http/client_options.hpp>
#include <leat/http/response.hpp>

namespace leat::http {

namespace detail {
class ClientCore;
}  // namespace detail

/// What `Client::upgrade` gives.
struct Upgraded {
  /// The 101.
  Response response;
  /// The connection, from the first byte after that.
  AnyStream stream;
};

/// Makes requests over connections that it keeps. It is safe from any loop, and needs no `run`.
/// Copies share the connections, and requests and responses may outlive the client.
///
/// A request gives a response whatever its status: see `Response::check`. It fails with the
/// connection's error, or with `Errc::timed_out`, `too_large`, `truncated` or `malformed`, and may
/// have been carried out all the same. Messages leave out the URL's credentials and its query. A
/// 429 or 503 is told to the enclosing stage, by `note_overload`.
///
/// URLs are read as by `Url`, and a user and password in one become Basic credentials. HTTPS is
/// always verified, and needs leat to have been built with leat-tls.
///
/// A request is sent again in two cases. If a connection that was kept ends without a byte of an
/// answer, an idempotent request is repeated once. If an HTTP/2 server refuses a stream unread, a
/// request of any method is repeated, and the fifth refusal fails with `Errc::overloaded`.
///
/// A 303, and a 301 or 302 to a POST, continue as a GET. Other redirects keep the method and the
/// body. To another origin they carry only Accept, Accept-Encoding, Accept-Language, Cache-Control,
/// Range, User-Agent, the "Content-" and standard "If-" headers, and a WebSocket's key and version.
///
/// Cancellation, for all requests: the server may have got all of it, a part, or none. In HTTP/1.1
/// the connection is not used again, and in HTTP/2 the stream is reset.
class Client {
 public:
  /// Reads the proxy variables, and any files that `options` names.
  explicit Client(ClientOptions options = {});
  Client(const Client&) = default;
  Client& operator=(const Client&) = default;
  ~Client() = default;

  /// Gives the response with all of its body. A streamed `body` is produced only once, so its
  /// request is not repeated, and a redirect that would need it again is the response. A status of
  /// 300 or over stops an upload. What else the server sends meanwhile is kept, up to `body_size`.
  Task<Response> request(std::string_view method, std::string_view url, Body body = {},
                         RequestOptions options = {}) const;

  /// `request`, with GET.
  Task<Response> get(std::string_view url, RequestOptions options = {}) const {
    return request("GET", url, {}, std::move(options));
  }
  /// `request`, with HEAD.
  Task<Response> head(std::string_view url, RequestOptions options = {}) const {
    return request("HEAD", url, {}, std::move(options));
  }
  /// `request`, with POST.
  Task<Response> post(std::string_view url, Body body, RequestOptions options = {}) const {
    return request("POST", url, std::move(body), std::move(options));
  }
  /// `request`, with PUT.
  Task<Response> put(std::string_view url, Body body, RequestOptions options = {}) const {
    return request("PUT", url, std::move(body), std::move(options));
  }

  /// `request`, but gives the response once its headers have come and the request has been sent.
  /// Read a body of any size with `Response::read_some`, or return the response from a handler. It
  /// holds its connection until the body has been read or the response is destroyed.
  Task<Response> stream(std::string_view method, std::string_view url, Body body = {},
                        RequestOptions options = {}) const;

  /// A GET that asks to switch to `protocol`. Another answer than 101 fails as `Response::check`
  /// does, or with `Errc::malformed`. The connection no longer counts as the client's.
  Task<Upgraded> upgrade(std::string_view url, std::string_view protocol,
                         RequestOptions options = {}) const;

 private:
  std::shared_ptr<detail::ClientCore> core_;
};

}  // namespace leat::http
