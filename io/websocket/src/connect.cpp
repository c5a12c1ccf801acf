#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <leat/runtime/detail/text.hpp>
#include <leat/websocket/connect.hpp>

#include "connection.hpp"
#include "handshake.hpp"

namespace leat::websocket {
namespace detail {
namespace {

using leat::detail::equal_ignoring_case;

std::string to_http_url(std::string_view url) {
  url.remove_prefix(std::min(url.find_first_not_of(" \t\r\n"), url.size()));
  const std::string_view scheme = url.substr(0, url.find("://"));
  const auto is = [&](std::string_view name) { return equal_ignoring_case(scheme, name); };
  if (is("ws") || is("wss")) return fmt::format("http{}", url.substr(2));
  if (is("http") || is("https")) return std::string(url);
  leat::detail::fail(Errc::malformed, "WebSocket: a URL must begin with ws:// or wss://");
}

/// What is wrong with the server's 101, or nothing.
std::string_view fault_of(const http::Headers& headers, std::string_view key,
                          const std::vector<std::string>& offered) {
  const auto is_upgrade = [](std::string_view item) {
    return equal_ignoring_case(item, "upgrade");
  };
  if (std::ranges::none_of(items_of(headers, "Connection"), is_upgrade)) {
    return "its Connection header does not say Upgrade";
  }
  if (headers.get(accept_header) != proof_for(key)) return "its answer does not fit the key";
  if (!items_of(headers, extensions_header).empty()) {
    return "it chose an extension that was not offered";
  }
  const auto chosen = items_of(headers, subprotocol_header);
  if (chosen.size() > 1 || (chosen.size() == 1 && std::ranges::count(offered, chosen[0]) == 0)) {
    return "it chose a subprotocol that was not offered";
  }
  return {};
}

Task<Socket> open(std::optional<http::Client> client, std::string url, ConnectOptions options) {
  check(options.limits);
  check_subprotocols(options.subprotocols);
  const std::string key = make_key();
  http::RequestOptions request{.headers = std::move(options.headers)};
  request.headers.set(key_header, key);
  request.headers.set(version_header, protocol_version);
  if (!options.subprotocols.empty()) {
    request.headers.set(subprotocol_header, fmt::to_string(fmt::join(options.subprotocols, ", ")));
  }

  if (!client) client.emplace();
  url = to_http_url(url);
  http::Upgraded upgraded = co_await client->upgrade(url, protocol_name, std::move(request));
  const http::Response& response = upgraded.response;
  const std::string_view fault = fault_of(response.headers(), key, options.subprotocols);
  if (!fault.empty()) {
    leat::detail::fail(Errc::malformed,
                       fmt::format("WebSocket to {}: {}", http::Url(url).authority(), fault));
  }

  const auto chosen = items_of(response.headers(), subprotocol_header);
  auto connection = std::make_shared<Connection>(std::move(upgraded.stream), options.limits,
                                                 std::string(chosen.empty() ? "" : chosen[0]));
  connection->run_in_background();
  co_return Socket(std::move(connection));
}

}  // namespace
}  // namespace detail

Task<Socket> connect(std::string_view url, ConnectOptions options) {
  return detail::open(std::nullopt, std::string(url), std::move(options));
}

Task<Socket> connect(const http::Client& client, std::string_view url, ConnectOptions options) {
  return detail::open(client, std::string(url), std::move(options));
}

}  // namespace leat::websocket
