#include "links.hpp"

#include <libxml/HTMLparser.h>
#include <libxml/xpath.h>

#include <memory>
#include <utility>

namespace example {
namespace {

using leat::http::Url;

/// Gives a C library's object an owner.
template <class T, class Free>
std::unique_ptr<T, Free> own(T* object, Free free) {
  return {object, free};
}

std::vector<std::string> select(xmlDoc* page, const char* path) {
  const auto context = own(xmlXPathNewContext(page), xmlXPathFreeContext);
  const auto found = own(xmlXPathEval(BAD_CAST path, context.get()), xmlXPathFreeObject);
  std::vector<std::string> values;
  for (int i = 0; found && i < xmlXPathNodeSetGetLength(found->nodesetval); ++i) {
    const auto value = own(xmlNodeGetContent(found->nodesetval->nodeTab[i]), xmlFree);
    if (!value) continue;
    // As browsers do, it takes a link that was wrapped over several lines.
    std::erase_if(values.emplace_back(reinterpret_cast<const char*>(value.get())),
                  [](char c) { return c == '\t' || c == '\r' || c == '\n'; });
  }
  return values;
}

}  // namespace

std::vector<Url> links_in(const std::string& html, const Url& url) {
  const auto page =
      own(htmlReadMemory(html.data(), static_cast<int>(html.size()), nullptr, "UTF-8",
                         HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET),
          xmlFreeDoc);
  if (!page) return {};

  Url base = url;
  if (const auto given = select(page.get(), "//base/@href"); !given.empty()) {
    base = url.resolve(given.front()).value_or(url);
  }
  std::vector<Url> links;
  for (const std::string& link : select(page.get(), "//a/@href")) {
    if (auto resolved = base.resolve(link)) links.push_back(std::move(*resolved));
  }
  return links;
}

}  // namespace example
