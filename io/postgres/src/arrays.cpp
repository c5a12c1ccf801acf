// The text of an array is {1,NULL,"a \"b\""}, or {{1,2},{3,4}} for two dimensions. One whose
// indices do not start at 1 has its bounds in front, as in [0:1]={1,2}.

#include <algorithm>
#include <utility>

#include <leat/postgres/detail/text.hpp>

namespace leat::detail::postgres {
namespace {

constexpr std::size_t not_found = std::string_view::npos;

/// The size of the element that `text` begins with: up to a delimiter outside quotes and braces.
std::size_t element_size(std::string_view text, char delimiter) noexcept {
  bool quoted = false;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') {
      ++at;
    } else if (letter == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      if (letter == '{') ++depth;
      if (letter == '}') --depth;
      if (letter == delimiter && depth == 0) return at;
    }
  }
  return text.size();
}

/// `text` begins with a quote. Empty unless the one that matches is its last letter.
std::optional<std::string> unquote(std::string_view text) {
  std::string value;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') {
      return at + 1 == text.size() ? std::optional(std::move(value)) : std::nullopt;
    }
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    value += text[at];
  }
  return std::nullopt;
}

std::optional<Element> parse_element(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (text == "NULL") return Element{Element::Kind::null, ""};
  if (text.front() == '{') return Element{Element::Kind::array, std::string(text)};
  if (text.front() != '"') return Element{Element::Kind::value, std::string(text)};
  std::optional<std::string> value = unquote(text);
  if (!value) return std::nullopt;
  return Element{Element::Kind::value, std::move(*value)};
}

}  // namespace

void quote_element(std::string& out, std::size_t start) {
  const std::string value = out.substr(start);
  out.resize(start);
  out += '"';
  for (const char letter : value) {
    if (letter == '"' || letter == '\\') out += '\\';
    out += letter;
  }
  out += '"';
}

std::optional<std::vector<Element>> split_array(std::string_view text, unsigned type) {
  const char delimiter = type == oid::array_of(oid::box) ? ';' : ',';
  if (text.starts_with('[')) {
    const std::size_t end_of_bounds = text.find("]=");
    if (end_of_bounds == not_found) return std::nullopt;
    text.remove_prefix(end_of_bounds + 2);
  }
  if (!text.starts_with('{') || !text.ends_with('}')) return std::nullopt;
  text = text.substr(1, text.size() - 2);

  std::vector<Element> elements;
  while (!text.empty()) {
    const std::size_t size = element_size(text, delimiter);
    std::optional<Element> element = parse_element(text.substr(0, size));
    if (!element) return std::nullopt;
    elements.push_back(std::move(*element));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return elements;
}

}  // namespace leat::detail::postgres
