#include "links.hpp"

#include <libxml/HTMLparser.h>
#include <libxml/xpath.h>

#include <cctype>
#include <memory>
#include <string_view>
#include <utility>

#include <curl/curl.h>
#include <fmt/format.h>

namespace example {
namespace {

/// Gives a C library's object an owner.
template <class T, class Free>
std::unique_ptr<T, Free> own(T* object, Free free) {
  return {object, free};
}

std::string part_of(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, flags) != CURLUE_OK) return {};
  return own(text, curl_free).get();
}

/// As browsers do, drops the space around a link, and escapes what may not stand in a URL.
std::string tidy(std::string_view link) {
  link = link.substr(0, link.find_last_not_of(" \t\r\n") + 1);
  link = link.substr(0, link.find('#'));
  std::string text;
  for (const char c : link) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isgraph(byte) != 0) {
      text += c;
    } else if (!text.empty() && c != '\t' && c != '\r' && c != '\n') {
      text += fmt::format("%{:02X}", byte);
    }
  }
  return text;
}

std::vector<std::string> select(xmlDoc* page, const char* path) {
  const auto context = own(xmlXPathNewContext(page), xmlXPathFreeContext);
  const auto found = own(xmlXPathEval(BAD_CAST path, context.get()), xmlXPathFreeObject);
  std::vector<std::string> values;
  for (int i = 0; found && i < xmlXPathNodeSetGetLength(found->nodesetval); ++i) {
    const auto value = own(xmlNodeGetContent(found->nodesetval->nodeTab[i]), xmlFree);
    if (value) values.emplace_back(reinterpret_cast<const char*>(value.get()));
  }
  return values;
}

}  // namespace

std::optional<Url> resolve_link(const std::string& link, const std::string& base) {
  // libcurl parses it, so that the site that is checked is the site that is fetched from.
  const auto url = own(curl_url(), curl_url_cleanup);
  for (const std::string& step : {base, tidy(link)}) {
    if (step.empty()) continue;
    if (curl_url_set(url.get(), CURLUPART_URL, step.c_str(), 0) != CURLUE_OK) return std::nullopt;
  }
  const std::string scheme = part_of(url.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return std::nullopt;

  std::string host = part_of(url.get(), CURLUPART_HOST);
  for (char& c : host) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::string port = part_of(url.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT);
  return Url{.site = fmt::format("{}://{}:{}", scheme, host, port),
             .text = part_of(url.get(), CURLUPART_URL)};
}

std::vector<Url> links_in(const std::string& html, const std::string& url) {
  const auto page =
      own(htmlReadMemory(html.data(), static_cast<int>(html.size()), nullptr, "UTF-8",
                         HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET),
          xmlFreeDoc);
  if (!page) return {};

  std::string base = url;
  if (const auto given = select(page.get(), "//base/@href"); !given.empty()) {
    if (const auto resolved = resolve_link(given.front(), url)) base = resolved->text;
  }
  std::vector<Url> links;
  for (const std::string& link : select(page.get(), "//a/@href")) {
    if (auto resolved = resolve_link(link, base)) links.push_back(std::move(*resolved));
  }
  return links;
}

}  // namespace example
