#include <fmt/format.h>

#include <leat/http/client.hpp>
#include <leat/runtime/overloaded.hpp>

#include "redirect.hpp"
#include "response_access.hpp"
#include "text.hpp"
#include "transfer.hpp"

namespace leat::http {
namespace detail {
namespace {

/// A caller's arguments. They are checked only once the task runs, so that `attempt` sees a fault.
struct Arguments {
  std::shared_ptr<ClientCore> core;
  std::string method;
  std::string url;
  Body body;
  RequestOptions options;
  bool streams_response = false;
  std::string upgrade{};
};

/// The last of a chain of redirects, with its body still to be read.
struct Answer {
  std::shared_ptr<Transfer> transfer;
  ResponseHead head;
};

ClientOptions completed(ClientOptions options) {
  if (options.max_connections == 0) {
    leat::detail::fail(Errc::misuse, "an HTTP client needs max_connections of at least 1");
  }
  options.headers = end_to_end(options.headers);
  if (!options.headers.contains("User-Agent")) options.headers.add("User-Agent", "leat");
  if (options.gzip && !options.headers.contains("Accept-Encoding")) {
    options.headers.add("Accept-Encoding", "gzip");
  }
  return options;
}

Headers merged(const Headers& given, const Headers& defaults) {
  if (given.empty()) return defaults;
  Headers all = end_to_end(given);
  // A caller means a range of the plain bytes.
  if (all.contains("Range") && !all.contains("Accept-Encoding")) {
    all.add("Accept-Encoding", "identity");
  }
  const Headers own = all;
  for (const Header header : defaults) {
    if (!own.contains(header.name)) all.add(header.name, header.value);
  }
  return all;
}

Outgoing first_request(Arguments& arguments) {
  const ClientOptions& options = arguments.core->options;
  if (!is_token(arguments.method) || arguments.method == "CONNECT") {
    leat::detail::fail(Errc::misuse,
                       fmt::format("send a request with the method {:?}", arguments.method));
  }
  Outgoing request{.method = arguments.method,
                   .url = Url(arguments.url),
                   .headers = merged(arguments.options.headers, options.headers),
                   .body = std::move(arguments.body),
                   .upgrade = arguments.upgrade,
                   .header_size = options.header_size,
                   .body_size = options.body_size,
                   .response_time = arguments.options.response_time.value_or(options.response_time),
                   .transfer_time = arguments.options.transfer_time.value_or(options.transfer_time),
                   .streams_response = arguments.streams_response};
  apply_user_info(request);
  return request;
}

Task<Answer> follow_redirects(Arguments& arguments) {
  const ClientOptions& options = arguments.core->options;
  auto transfer = std::make_shared<Transfer>(arguments.core, first_request(arguments));
  for (std::size_t redirects = 0;; ++redirects) {
    ResponseHead head = co_await transfer->send();
    Outgoing& request = transfer->request();
    std::optional<Url> target;
    if (options.max_redirects > 0) target = redirect_target(request, head);
    if (!target) {
      request.body = {};
      if (options.gzip) transfer->undo_gzip(head);
      co_return Answer{std::move(transfer), std::move(head)};
    }
    if (redirects == options.max_redirects) {
      request.fail(Errc::too_large, fmt::format("more than {} redirects", redirects));
    }
    co_await transfer->skip_body(head);
    transfer = std::make_shared<Transfer>(
        arguments.core, redirected(std::move(request), head.status, std::move(*target)));
  }
}

Response response_of(const Arguments& arguments, Answer& answer) {
  const Outgoing& request = answer.transfer->request();
  Response response = ResponseAccess::make(answer.head.status, std::move(answer.head.headers), {},
                                           {.method = request.method,
                                            .url = request.url,
                                            .is_idempotent = is_idempotent(arguments.method)});
  if (means_overload(response.status())) {
    const std::optional<Duration> delay = response.retry_after();
    delay ? note_overload(*delay) : note_overload();
  }
  return response;
}

Task<Response> fetch(Arguments arguments) {
  Answer answer = co_await follow_redirects(arguments);
  Response response = response_of(arguments, answer);
  if (arguments.streams_response) {
    ResponseAccess::set_source(response, std::move(answer.transfer), answer.head.length);
    co_return response;
  }

  const Outgoing& request = answer.transfer->request();
  const std::uint64_t length = answer.head.length.value_or(0);
  if (length > request.body_size) request.fail(body_too_large);
  std::string bytes;
  // Pages that no byte arrives for are never touched.
  bytes.reserve(std::min(length, std::uint64_t{64} << 20));
  while (true) {
    const std::string_view piece = co_await answer.transfer->read_some();
    if (piece.empty()) break;
    if (piece.size() > request.body_size - bytes.size()) request.fail(body_too_large);
    bytes += piece;
  }
  response.set_body(std::move(bytes));
  ResponseAccess::set_trailers(response, answer.transfer->trailers());
  co_return response;
}

Task<Upgraded> switch_protocols(Arguments arguments) {
  // This checks that the name cannot split the request.
  Headers().add("Upgrade", arguments.upgrade);
  Answer answer = co_await follow_redirects(arguments);
  Response response = response_of(arguments, answer);
  response.check();
  if (response.status() != 101 ||
      !field_has_item(response.headers().lines(), "Upgrade", arguments.upgrade)) {
    answer.transfer->request().fail(Errc::malformed,
                                    fmt::format("the server answered {}, and did not switch to {}",
                                                response.status(), arguments.upgrade));
  }
  co_return Upgraded{std::move(response), answer.transfer->take_stream()};
}

}  // namespace
}  // namespace detail

Client::Client(ClientOptions options)
    : core_(std::make_shared<detail::ClientCore>(detail::completed(std::move(options)))) {}

Task<Response> Client::request(std::string_view method, std::string_view url, Body body,
                               RequestOptions options) const {
  return detail::fetch(
      {core_, std::string(method), std::string(url), std::move(body), std::move(options)});
}

Task<Response> Client::stream(std::string_view method, std::string_view url, Body body,
                              RequestOptions options) const {
  return detail::fetch({.core = core_,
                        .method = std::string(method),
                        .url = std::string(url),
                        .body = std::move(body),
                        .options = std::move(options),
                        .streams_response = true});
}

Task<Upgraded> Client::upgrade(std::string_view url, std::string_view protocol,
                               RequestOptions options) const {
  return detail::switch_protocols({.core = core_,
                                   .method = "GET",
                                   .url = std::string(url),
                                   .body = {},
                                   .options = std::move(options),
                                   .upgrade = std::string(protocol)});
}

}  // namespace leat::http
