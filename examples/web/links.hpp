#pragma once

#include <string>
#include <vector>

#include <leat/http/url.hpp>

namespace example {

/// Where the `<a>` elements of the page at `url` lead, apart from those that leave the web.
std::vector<leat::http::Url> links_in(const std::string& html, const leat::http::Url& url);

}  // namespace example
