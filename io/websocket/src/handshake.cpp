#include "handshake.hpp"

#include <array>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/beast/core/detail/sha1.hpp>
#include <fmt/format.h>

#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/error.hpp>

#include "random.hpp"

namespace leat::websocket::detail {
namespace {

namespace beast = boost::beast::detail;

constexpr std::size_t key_size = 16;

std::string to_base64(std::string_view bytes) {
  std::string text(beast::base64::encoded_size(bytes.size()), '\0');
  text.resize(beast::base64::encode(text.data(), bytes.data(), bytes.size()));
  return text;
}

}  // namespace

std::string make_key() {
  return to_base64(random_bytes(key_size));
}

bool is_key(std::string_view text) {
  constexpr std::size_t length = beast::base64::encoded_size(key_size);
  if (text.size() != length || !text.ends_with("==")) return false;
  std::array<char, length> bytes{};
  return beast::base64::decode(bytes.data(), text.data(), length).first == key_size;
}

std::string proof_for(std::string_view key) {
  // RFC 6455, section 4.2.2.
  const std::string text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  beast::sha1_context context{};
  std::array<char, beast::sha1_context::digest_size> digest{};
  beast::init(context);
  beast::update(context, text.data(), text.size());
  beast::finish(context, digest.data());
  return to_base64({digest.data(), digest.size()});
}

std::vector<std::string_view> items_of(const http::Headers& headers, std::string_view name) {
  constexpr std::string_view separators = ", \t";
  std::vector<std::string_view> items;
  for (const http::Header header : headers) {
    if (!leat::detail::equal_ignoring_case(header.name, name)) continue;
    std::size_t begin = header.value.find_first_not_of(separators);
    while (begin != std::string_view::npos) {
      const std::size_t end = header.value.find_first_of(separators, begin);
      items.push_back(header.value.substr(begin, end - begin));
      begin = header.value.find_first_not_of(separators, end);
    }
  }
  return items;
}

void check_subprotocols(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    try {
      // A header's name is a token too.
      http::Headers().add(name, "");
    } catch (const std::system_error&) {
      leat::detail::fail(Errc::misuse, fmt::format("WebSocket: the subprotocol \"{}\" is no token",
                                                   leat::detail::escape_controls(name)));
    }
  }
}

}  // namespace leat::websocket::detail
