// Checks UTF-8 with a state machine that has no branches, so text in any script costs the same.

#include "utf8.hpp"

#include <array>
#include <cstdint>
#include <cstring>

namespace leat::websocket::detail {
namespace {

constexpr unsigned bits_for_a_state = 6;
constexpr unsigned state_bits = (1U << bits_for_a_state) - 1;

/// What the next byte must be. Each value is that state's place in a word of `transitions`.
enum Expected : unsigned {
  nothing_valid = 0 * bits_for_a_state,
  new_character = 1 * bits_for_a_state,
  last_byte = 2 * bits_for_a_state,
  two_more_bytes = 3 * bits_for_a_state,
  three_more_bytes = 4 * bits_for_a_state,
  // These leave out overlong forms, surrogates, and what is past the last code point.
  second_after_e0 = 5 * bits_for_a_state,
  second_after_ed = 6 * bits_for_a_state,
  second_after_f0 = 7 * bits_for_a_state,
  second_after_f4 = 8 * bits_for_a_state,
};

struct Rule {
  Expected before;
  unsigned least_byte;
  unsigned most_byte;
  Expected after;
};

/// The syntax in section 4 of RFC 3629. Any other byte leads to `nothing_valid`, for good.
constexpr auto rules = std::to_array<Rule>({
    {new_character, 0x00, 0x7f, new_character},
    {new_character, 0xc2, 0xdf, last_byte},
    {new_character, 0xe0, 0xe0, second_after_e0},
    {new_character, 0xe1, 0xec, two_more_bytes},
    {new_character, 0xed, 0xed, second_after_ed},
    {new_character, 0xee, 0xef, two_more_bytes},
    {new_character, 0xf0, 0xf0, second_after_f0},
    {new_character, 0xf1, 0xf3, three_more_bytes},
    {new_character, 0xf4, 0xf4, second_after_f4},
    {second_after_e0, 0xa0, 0xbf, last_byte},
    {second_after_ed, 0x80, 0x9f, last_byte},
    {second_after_f0, 0x90, 0xbf, two_more_bytes},
    {second_after_f4, 0x80, 0x8f, two_more_bytes},
    {three_more_bytes, 0x80, 0xbf, two_more_bytes},
    {two_more_bytes, 0x80, 0xbf, last_byte},
    {last_byte, 0x80, 0xbf, new_character},
});

/// For each byte, the state that follows each state. They share a word so that it can be loaded
/// before the state is known.
constexpr auto transitions = [] {
  std::array<std::uint64_t, 256> table{};
  for (const Rule& rule : rules) {
    for (unsigned byte = rule.least_byte; byte <= rule.most_byte; ++byte) {
      table[byte] |= std::uint64_t{rule.after} << rule.before;
    }
  }
  return table;
}();

constexpr std::size_t run_size = 32;

bool is_whole_run_of_ascii(std::string_view run) noexcept {
  std::array<std::uint64_t, run_size / sizeof(std::uint64_t)> words{};
  if (run.size() < sizeof(words)) return false;
  std::memcpy(words.data(), run.data(), sizeof(words));
  std::uint64_t bits = 0;
  for (const std::uint64_t word : words) bits |= word;
  return (bits & 0x8080'8080'8080'8080) == 0;
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  std::size_t length = 0;
  std::uint64_t state = new_character;
  for (std::size_t at = 0; at < text.size() && state != nothing_valid;) {
    const std::string_view run = text.substr(at, run_size);
    if (state == new_character && is_whole_run_of_ascii(run)) {
      at += run_size;
      length = at;
      continue;
    }
    for (const char byte : run) {
      state = (transitions[static_cast<unsigned char>(byte)] >> state) & state_bits;
      ++at;
      length = state == new_character ? at : length;
    }
  }
  return length;
}

}  // namespace leat::websocket::detail
