#pragma once

#include <optional>
#include <string>
#include <vector>

namespace example {

struct Url {
  /// The scheme, host and port, in one spelling.
  std::string site;
  /// All of it but the fragment.
  std::string text;
};

/// Where `link` leads from the page at `base`. Empty unless that is an HTTP or HTTPS address.
std::optional<Url> resolve_link(const std::string& link, const std::string& base = {});

/// Where the `<a>` elements of the page at `url` lead.
std::vector<Url> links_in(const std::string& html, const std::string& url);

}  // namespace example
