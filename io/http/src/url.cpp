// uriparser checks the syntax and resolves references. Escapes are left as they were written, since
// a signature may cover them.

#include <arpa/inet.h>
#include <uriparser/Uri.h>

#include <array>
#include <new>

#include <fmt/format.h>

#include <leat/http/url.hpp>
#include <leat/runtime/error.hpp>

#include "text.hpp"

namespace leat::http {
namespace {

/// Owns what uriparser has made. It borrows the text.
class ParsedUri {
 public:
  explicit ParsedUri(std::string_view text) {
    keep(uriParseSingleUriExA(&uri_, text.data(), text.data() + text.size(), nullptr));
  }
  ParsedUri(const ParsedUri& reference, const ParsedUri& base) {
    keep(uriAddBaseUriA(&uri_, &reference.uri_, &base.uri_));
  }
  ParsedUri(const ParsedUri&) = delete;
  ParsedUri& operator=(const ParsedUri&) = delete;
  ~ParsedUri() {
    if (valid_) uriFreeUriMembersA(&uri_);
  }

  explicit operator bool() const noexcept { return valid_; }
  const UriUriA* operator->() const noexcept { return &uri_; }

  [[nodiscard]] std::string text() const {
    int size = 0;
    uriToStringCharsRequiredA(&uri_, &size);
    std::string all(static_cast<std::size_t>(size) + 1, '\0');
    uriToStringA(all.data(), &uri_, size + 1, nullptr);
    all.resize(all.find('\0'));
    return all;
  }

 private:
  void keep(int result) {
    if (result == URI_ERROR_MALLOC) throw std::bad_alloc();
    valid_ = result == URI_SUCCESS;
  }

  UriUriA uri_{};
  bool valid_ = false;
};

std::string_view view_of(const UriTextRangeA& range) noexcept {
  return {range.first, range.afterLast};
}

/// An address has many spellings, and origins are compared as text.
std::string spelling_of(const UriIp6& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return fmt::format("[{}]", inet_ntop(AF_INET6, address.data, text.data(), text.size()));
}

/// Where the path begins, if the text has a host. Otherwise 0.
std::size_t end_of_authority(std::string_view text) noexcept {
  const std::size_t slashes = text.find('/');
  if (slashes == std::string_view::npos || !text.substr(slashes).starts_with("//")) return 0;
  if (slashes > 0 && text[slashes - 1] != ':') return 0;
  return std::min({text.find('/', slashes + 2), text.find('?', slashes + 2), text.size()});
}

/// Makes a URL of what people write for one, as browsers do.
std::string tidy_url(std::string_view text) {
  static constexpr detail::CharacterSet plain([](char c) {
    return detail::is_alphanumeric(c) || detail::is_one_of(c, "/.?=&-_~!$'()*+,;:@");
  });
  text = detail::trim(text);
  text = text.substr(0, text.find('#'));

  const std::size_t path = end_of_authority(text);
  if (plain.has_all(text.substr(path))) return std::string(text);
  std::string tidy(text.substr(0, path));
  tidy.reserve(text.size());
  for (std::size_t i = path; i < text.size(); ++i) {
    const char c = text[i];
    const bool begins_escape =
        c == '%' && i + 2 < text.size() && detail::to_number(text.substr(i + 1, 2), 16);
    if (plain.has(c) || begins_escape) {
      tidy += c;
    } else {
      tidy += detail::percent_encode({&c, 1});
    }
  }
  return tidy;
}

/// For a message: a text that does not parse may still hold a password, or a key in its query.
std::string hide_secrets(std::string_view text) {
  const std::size_t query = std::min(text.find_first_of("?#"), text.size());
  const std::string_view ending = query < text.size() ? "?..." : "";
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos) return fmt::format("{}{}", text.substr(0, query), ending);
  // Either a password holds the "?" or a query holds the "@", so no part is safe to show.
  if (at > query) return "...";
  return fmt::format("...{}{}", text.substr(at, query - at), ending);
}

}  // namespace

Url::Url(std::string_view text) {
  if (text.size() > max_size) {
    leat::detail::fail(Errc::too_large, fmt::format("use a URL of more than {} bytes", max_size));
  }
  const std::string_view fault = parse(tidy_url(text));
  if (fault.empty()) return;
  leat::detail::fail(Errc::malformed,
                     fmt::format("use the URL {:?} ({})", hide_secrets(text), fault));
}

std::string_view Url::parse(std::string_view escaped) {
  // The rest needs no check, since all that a path or a query may not hold has been escaped.
  const std::string_view start = escaped.substr(0, end_of_authority(escaped));
  const std::string scheme = detail::lower_case(start.substr(0, start.find(':')));
  if (scheme != "http" && scheme != "https") return "it does not begin with http:// or https://";
  const ParsedUri uri(start);
  if (!uri) return "its host or port is malformed; a name that is not ASCII needs its xn-- form";
  const std::string_view host = view_of(uri->hostText);
  if (host.empty()) return "it has no host";
  if (detail::is_one_of('%', host) || uri->hostData.ipFuture.first != nullptr) {
    return "its host is malformed";
  }
  const std::uint64_t usual_port = scheme == "http" ? 80 : 443;
  const std::uint64_t port = detail::to_number(view_of(uri->portText)).value_or(usual_port);
  if (port == 0 || port > UINT16_MAX) return "its port is not from 1 to 65535";
  port_ = static_cast<std::uint16_t>(port);

  text_.reserve(escaped.size() + 1);
  text_.append(scheme).append("://");
  if (const auto user = view_of(uri->userInfo); !user.empty()) text_.append(user).append("@");
  host_ = text_.size();
  text_ +=
      uri->hostData.ip6 != nullptr ? spelling_of(*uri->hostData.ip6) : detail::lower_case(host);
  host_end_ = text_.size();
  if (port != usual_port) text_.append(":").append(fmt::format_int(port).c_str());
  path_ = text_.size();
  const std::string_view rest = escaped.substr(start.size());
  text_.append(rest.starts_with('/') ? "" : "/").append(rest);
  return {};
}

std::optional<Url> Url::resolve(std::string_view reference) const {
  if (reference.size() > max_size) return std::nullopt;
  const std::string tidy = tidy_url(reference);
  const ParsedUri relative(tidy);
  const ParsedUri base(text_);
  if (!relative || !base) return std::nullopt;
  const ParsedUri whole(relative, base);
  Url url;
  if (!whole || !url.parse(whole.text()).empty() || url.text_.size() > max_size) return {};
  return url;
}

Url& Url::add_query(std::string_view name, std::string_view value) {
  const char separator = detail::is_one_of('?', target()) ? '&' : '?';
  text_ += fmt::format("{}{}={}", separator, escape(name), escape(value));
  return *this;
}

std::string Url::escape(std::string_view text) {
  return detail::percent_encode(text);
}

std::string_view Url::user_info() const noexcept {
  const std::size_t start = is_https() ? 8 : 7;
  return host_ == start ? std::string_view() : part(start, host_ - 1);
}

std::string_view Url::path() const noexcept {
  std::string_view rest = target();
  return detail::take_until(rest, '?');
}

std::string_view Url::query() const noexcept {
  std::string_view rest = target();
  detail::take_until(rest, '?');
  return rest;
}

std::string Url::origin() const {
  return std::string(is_https() ? "https://" : "http://").append(authority());
}

std::string Url::without_credentials() const {
  return origin().append(target());
}

std::string Url::redacted() const {
  return origin().append(path()).append(query().empty() ? "" : "?...");
}

}  // namespace leat::http
