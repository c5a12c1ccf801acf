#include "frames.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "random.hpp"
#include "utf8.hpp"

namespace leat::websocket::detail {
namespace {

// The first byte of a header.
constexpr unsigned last_bit = 0x80;
constexpr unsigned reserved_bits = 0x70;
constexpr unsigned opcode_bits = 0x0f;
// The second byte has a short length, or says that the length is in the bytes that follow.
constexpr unsigned mask_bit = 0x80;
constexpr unsigned length_bits = 0x7f;
constexpr unsigned longest_short_length = 125;
constexpr unsigned length_in_two_bytes = 126;
constexpr unsigned length_in_eight_bytes = 127;

constexpr std::size_t shortest_header = 2;
constexpr std::size_t code_size = 2;
constexpr std::size_t longest_character = 4;

constexpr Violation not_utf8{Close::invalid_data, Errc::malformed, "text is not UTF-8"};

constexpr Violation malformed(std::string_view reason) {
  return {Close::protocol_error, Errc::malformed, reason};
}

std::uint64_t read_big_endian(std::string_view bytes) noexcept {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

void write_big_endian(std::uint64_t number, std::span<char> room) noexcept {
  for (std::size_t at = room.size(); at > 0; --at, number >>= 8) {
    room[at - 1] = static_cast<char>(number);
  }
}

/// How many bytes after a header's second hold the length, when it is written as briefly as it can
/// be.
std::size_t length_size_for(std::uint64_t length) noexcept {
  if (length <= longest_short_length) return 0;
  return length <= UINT16_MAX ? 2 : 8;
}

/// How many there are in a header with this second byte.
std::size_t length_size_in(unsigned second) noexcept {
  const unsigned length = second & length_bits;
  if (length <= longest_short_length) return 0;
  return length == length_in_two_bytes ? 2 : 8;
}

bool is_control(Opcode opcode) noexcept {
  return opcode == Opcode::close || opcode == Opcode::ping || opcode == Opcode::pong;
}

/// Masks or unmasks `from` into `to`, which may be the same bytes. Gives the mask for the bytes
/// that follow.
Mask apply_mask(Mask mask, std::string_view from, char* to) noexcept {
  std::uint32_t key = 0;
  std::memcpy(&key, mask.data(), sizeof(key));
  // A whole run is loaded before it is stored, so the compiler can use vectors despite the overlap.
  std::array<std::uint32_t, 16> run{};
  std::size_t at = 0;
  for (; at + sizeof(run) <= from.size(); at += sizeof(run)) {
    std::memcpy(run.data(), &from[at], sizeof(run));
    for (std::uint32_t& word : run) word ^= key;
    std::memcpy(&to[at], run.data(), sizeof(run));
  }
  for (; at < from.size(); ++at) to[at] = static_cast<char>(from[at] ^ mask[at % mask.size()]);
  std::ranges::rotate(mask, mask.begin() + static_cast<std::ptrdiff_t>(at % mask.size()));
  return mask;
}

bool is_valid_code(int code) noexcept {
  return (code >= Close::normal && code <= Close::unsupported_data) ||
         (code >= Close::invalid_data && code <= Close::bad_gateway) ||
         (code >= 3000 && code <= 4999);
}

Incoming parse_close(std::string_view payload) {
  if (payload.empty()) return Close{Close::no_code};
  if (payload.size() < code_size) return malformed("a close code is cut short");
  const auto code = static_cast<int>(read_big_endian(payload.substr(0, code_size)));
  if (!is_valid_code(code)) return malformed("a close code is not valid");
  const std::string_view reason = payload.substr(code_size);
  if (!is_utf8(reason)) return not_utf8;
  return Close{code, std::string(reason)};
}

}  // namespace

bool can_be_sent(const Close& close) {
  return is_valid_code(close.code) && code_size + close.reason.size() <= longest_short_length &&
         is_utf8(close.reason);
}

std::string payload_of(const Close& close) {
  if (close.code == Close::no_code) return {};
  std::string code(code_size, '\0');
  write_big_endian(static_cast<std::uint64_t>(close.code), code);
  return code + close.reason;
}

std::optional<Incoming> FrameCodec::decode(std::string_view& input) {
  while (!input.empty()) {
    if (!in_frame_) {
      const std::string_view header = take_header(input);
      if (header.empty()) break;
      if (const auto violation = begin_frame(header)) return *violation;
    }
    auto incoming =
        is_control(frame_.opcode) ? continue_control_frame(input) : continue_data_frame(input);
    if (incoming) return incoming;
  }
  return std::nullopt;
}

std::string_view FrameCodec::take_header(std::string_view& input) noexcept {
  const auto fill_to = [&](std::size_t size) {
    for (; header_size_ < size && !input.empty(); input.remove_prefix(1)) {
      header_[header_size_++] = input.front();
    }
    return header_size_ >= size;
  };
  if (!fill_to(shortest_header)) return {};
  const unsigned second = static_cast<unsigned char>(header_[1]);
  const std::size_t mask_size = (second & mask_bit) != 0 ? sizeof(Mask) : 0;
  if (!fill_to(shortest_header + length_size_in(second) + mask_size)) return {};
  return {header_.data(), std::exchange(header_size_, std::uint8_t{0})};
}

std::optional<Violation> FrameCodec::begin_frame(std::string_view header) {
  const unsigned first = static_cast<unsigned char>(header[0]);
  const unsigned second = static_cast<unsigned char>(header[1]);
  if ((first & reserved_bits) != 0) return malformed("a frame has a reserved bit set");
  const bool is_masked = (second & mask_bit) != 0;
  if (is_masked != (role_ == Role::server)) {
    return malformed("frames from a client, and no others, must be masked");
  }
  const std::string_view digits = header.substr(shortest_header, length_size_in(second));
  const std::uint64_t length = digits.empty() ? second & length_bits : read_big_endian(digits);
  if (length > INT64_MAX || digits.size() != length_size_for(length)) {
    return malformed("a frame's length is malformed");
  }

  frame_ = {.left = length,
            .opcode = static_cast<Opcode>(first & opcode_bits),
            .is_last = (first & last_bit) != 0};
  if (is_masked) header.copy(frame_.mask.data(), sizeof(Mask), header.size() - sizeof(Mask));
  if (!is_control(frame_.opcode)) return begin_data_frame();
  if (!frame_.is_last || length > longest_short_length) {
    return malformed("a control frame is in fragments, or too long");
  }
  return std::nullopt;
}

std::optional<Violation> FrameCodec::begin_data_frame() {
  if (frame_.opcode == Opcode::continuation) {
    if (!in_message_) return malformed("a fragment continues no message");
  } else if (frame_.opcode == Opcode::text || frame_.opcode == Opcode::binary) {
    if (std::exchange(in_message_, true)) return malformed("a message begins inside another");
    message_.is_binary = frame_.opcode == Opcode::binary;
  } else {
    return malformed("a frame has an unknown opcode");
  }
  if (frame_.left > message_size_ - message_.data.size()) {
    return Violation{Close::message_too_big, Errc::too_large, "a message is over the size limit"};
  }
  return std::nullopt;
}

void FrameCodec::take_payload(std::string_view& input, std::string& payload) {
  const std::string_view piece = input.substr(0, frame_.left);
  const std::size_t start = payload.size();
  if (const std::size_t needed = start + piece.size(); needed > payload.capacity()) {
    // Large steps save copying. But a peer that only announces a large frame must get no memory for
    // it, so the room stays in proportion to what has arrived.
    payload.reserve(std::min<std::uint64_t>(start + frame_.left, 8 * needed));
  }
  payload.append(piece);
  if (role_ == Role::server) {
    frame_.mask = apply_mask(frame_.mask, std::string_view(payload).substr(start), &payload[start]);
  }
  input.remove_prefix(piece.size());
  frame_.left -= piece.size();
  in_frame_ = frame_.left > 0;
}

std::optional<Incoming> FrameCodec::continue_control_frame(std::string_view& input) {
  take_payload(input, control_);
  if (in_frame_) return std::nullopt;
  std::string payload = std::exchange(control_, {});
  if (frame_.opcode == Opcode::ping) return Ping{std::move(payload)};
  if (frame_.opcode == Opcode::pong) return NoData{};
  return parse_close(payload);
}

std::optional<Incoming> FrameCodec::continue_data_frame(std::string_view& input) {
  if (frame_.left == 0 && !frame_.is_last) return NoData{};
  take_payload(input, message_.data);
  const bool is_whole = frame_.is_last && !in_frame_;
  if (!message_.is_binary) {
    checked_ += utf8_length(std::string_view(message_.data).substr(checked_));
    // A few bytes at the end may be the start of a character whose rest is still to come.
    const std::size_t unchecked = message_.data.size() - checked_;
    if (unchecked >= longest_character || (is_whole && unchecked > 0)) return not_utf8;
  }
  if (!is_whole) return std::nullopt;
  in_message_ = false;
  checked_ = 0;
  return std::exchange(message_, {});
}

std::size_t FrameCodec::encoded_size(std::size_t payload_size) const noexcept {
  const std::size_t mask_size = role_ == Role::client ? sizeof(Mask) : 0;
  return shortest_header + length_size_for(payload_size) + mask_size + payload_size;
}

void FrameCodec::encode(Opcode opcode, std::string_view payload, std::span<char> room) {
  const std::size_t length_size = length_size_for(payload.size());
  std::size_t second = payload.size();
  if (length_size > 0) second = length_size == 2 ? length_in_two_bytes : length_in_eight_bytes;
  if (role_ == Role::client) second |= mask_bit;
  room[0] = static_cast<char>(last_bit | static_cast<unsigned>(opcode));
  room[1] = static_cast<char>(second);
  write_big_endian(payload.size(), room.subspan(shortest_header, length_size));

  char* const rest = room.data() + shortest_header + length_size;
  if (role_ == Role::server) {
    payload.copy(rest, payload.size());
    return;
  }
  const Mask mask = next_mask();
  apply_mask(mask, payload, std::ranges::copy(mask, rest).out);
}

Mask FrameCodec::next_mask() {
  if (masks_.empty()) masks_ = random_bytes(256);
  Mask mask{};
  masks_.copy(mask.data(), mask.size(), masks_.size() - mask.size());
  masks_.resize(masks_.size() - mask.size());
  return mask;
}

}  // namespace leat::websocket::detail
