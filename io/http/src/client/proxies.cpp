#include "proxies.hpp"

#include <arpa/inet.h>

#include <array>
#include <cstdlib>
#include <initializer_list>

#include <fmt/format.h>

#include "text.hpp"

namespace leat::http::detail {
namespace {

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

/// The bytes of an IP address. Empty for a name.
std::string address_bytes(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string text(host);
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET, text.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return {bytes.data(), 16};
  return {};
}

bool share_first_bits(std::string_view a, std::string_view b, std::uint64_t bits) noexcept {
  if (a.size() != b.size() || bits > 8 * a.size()) return false;
  const std::size_t whole = bits / 8;
  if (a.substr(0, whole) != b.substr(0, whole)) return false;
  return bits % 8 == 0 || static_cast<unsigned char>(a[whole] ^ b[whole]) >> (8 - bits % 8) == 0;
}

/// `entry` is "*", a domain, an address or a network. A domain or an address may have a port.
bool covers(std::string_view entry, const Url& url) {
  if (entry == "*") return true;
  const std::size_t colon = entry.rfind(':');
  if (colon != std::string_view::npos && colon > 0 &&
      (entry.find(':') == colon || entry[colon - 1] == ']')) {
    if (to_number(entry.substr(colon + 1)) != url.port()) return false;
    entry = entry.substr(0, colon);
  }
  if (const std::string address = address_bytes(url.host()); !address.empty()) {
    const std::string network = address_bytes(take_until(entry, '/'));
    return share_first_bits(address, network, to_number(entry).value_or(8 * network.size()));
  }
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  const std::string_view host = url.host();
  if (entry.empty() || !host.ends_with(entry)) return false;
  return host.size() == entry.size() || host[host.size() - entry.size() - 1] == '.';
}

}  // namespace

Proxies::Proxies(const ClientOptions& options) {
  if (options.proxy || options.dial) {
    for_http_ = for_https_ = options.proxy.value_or("");
    return;
  }
  // Under CGI, any visitor can set HTTP_PROXY, by sending a header called Proxy.
  const bool is_cgi = std::getenv("REQUEST_METHOD") != nullptr;
  for_http_ = first_variable(
      {"http_proxy", is_cgi ? "http_proxy" : "HTTP_PROXY", "all_proxy", "ALL_PROXY"});
  for_https_ = first_variable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"});
  exceptions_ = lower_case(first_variable({"no_proxy", "NO_PROXY"}));
  std::replace(exceptions_.begin(), exceptions_.end(), ' ', ',');
}

std::optional<Url> Proxies::for_url(const Url& url) const {
  const std::string& setting = url.is_https() ? for_https_ : for_http_;
  if (setting.empty()) return std::nullopt;
  for (std::string_view rest = exceptions_; !rest.empty();) {
    if (covers(take_until(rest, ','), url)) return std::nullopt;
  }
  try {
    return Url(setting.find("://") == std::string::npos ? "http://" + setting : setting);
  } catch (const std::system_error&) {
    leat::detail::fail(
        Errc::malformed,
        fmt::format("reach {} (its proxy is not an http or https URL)", url.origin()));
  }
}

std::string basic_credentials(const Url& url) {
  const std::string_view given = url.user_info();
  return "Basic " + base64(percent_decode(given).text + (is_one_of(':', given) ? "" : ":"));
}

}  // namespace leat::http::detail
