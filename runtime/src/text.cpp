#include <algorithm>

#include <fmt/format.h>

#include <leat/runtime/detail/text.hpp>

namespace leat::detail {

std::size_t character_length(std::string_view text) {
  const auto byte_within = [&](std::size_t index, unsigned least, unsigned most) {
    if (index >= text.size()) return false;
    const auto byte = static_cast<unsigned char>(text[index]);
    return byte >= least && byte <= most;
  };
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  // These ranges leave out overlong forms, surrogates, and what is past the last code point.
  const unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (!byte_within(1, least, most)) return 0;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (std::size_t index = 2; index < length; ++index) {
    if (!byte_within(index, 0x80, 0xbf)) return 0;
  }
  return length;
}

std::string escape_controls(std::string_view text) {
  std::string line;
  while (true) {
    const auto is_printable_ascii = [](char c) { return c >= ' ' && c <= '~'; };
    const auto plain = static_cast<std::size_t>(
        std::find_if_not(text.begin(), text.end(), is_printable_ascii) - text.begin());
    line += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) return line;

    const std::size_t length = character_length(text);
    const auto byte = static_cast<unsigned char>(text.front());
    if (byte == '\n') {
      line += "\\n";
    } else if (length == 0 || (byte < 0x20 && byte != '\t') || byte == 0x7f) {
      line += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0) {
      // The second range of controls has a line end and a start of terminal commands of its own.
      line += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[1]));
    } else {
      line += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

}  // namespace leat::detail
