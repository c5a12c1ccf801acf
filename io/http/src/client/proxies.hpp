#pragma once

#include <optional>
#include <string>

#include <leat/http/client_options.hpp>
#include <leat/http/url.hpp>

namespace leat::http::detail {

/// Which proxy a request goes through, from the options or the environment.
class Proxies {
 public:
  explicit Proxies(const ClientOptions& options);

  /// Empty for a direct connection. Fails with `Errc::malformed` if the setting that applies is no
  /// http or https URL: going direct instead could be just what it was meant to prevent.
  [[nodiscard]] std::optional<Url> for_url(const Url& url) const;

 private:
  std::string for_http_;
  std::string for_https_;
  /// In lower case.
  std::string exceptions_;
};

/// The value of an Authorization header for the user and password in `url`.
std::string basic_credentials(const Url& url);

}  // namespace leat::http::detail
