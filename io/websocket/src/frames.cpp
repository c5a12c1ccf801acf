#include "frames.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <span>
#include <utility>

#include <leat/runtime/detail/text.hpp>

#include "random.hpp"

namespace leat::websocket::detail {
namespace {

constexpr int mask_bit = 0x80;
constexpr std::size_t longest_header = 14;
constexpr std::size_t longest_character = 4;
constexpr std::size_t longest_reason = 123;
/// How much wslay is given at a time. A control frame is shorter.
constexpr std::size_t wslay_portion = 128;

constexpr Violation not_utf8{Close::invalid_data, Errc::malformed, "text is not UTF-8"};

constexpr Violation malformed(std::string_view reason) {
  return {Close::protocol_error, Errc::malformed, reason};
}

bool starts_with_ascii_word(std::string_view text) noexcept {
  std::uint64_t word = 0;
  if (text.size() < sizeof(word)) return false;
  std::memcpy(&word, text.data(), sizeof(word));
  return (word & 0x8080'8080'8080'8080) == 0;
}

/// How many bytes at the start of `text` are whole characters.
std::size_t utf8_length(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty()) {
    const std::size_t length =
        starts_with_ascii_word(rest) ? sizeof(std::uint64_t) : leat::detail::character_length(rest);
    if (length == 0) break;
    rest.remove_prefix(length);
  }
  return text.size() - rest.size();
}

/// Masks or unmasks, and gives the mask for the bytes that follow.
Mask apply_mask(Mask mask, std::span<char> bytes) noexcept {
  std::uint32_t key = 0;
  std::memcpy(&key, mask.data(), sizeof(key));
  const std::size_t words = bytes.size() / sizeof(key);
  for (std::size_t index = 0; index < words; ++index) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[index * sizeof(key)], sizeof(key));
    word ^= key;
    std::memcpy(&bytes[index * sizeof(key)], &word, sizeof(key));
  }
  for (char& byte : bytes.subspan(words * sizeof(key))) {
    byte = static_cast<char>(byte ^ mask[0]);
    mask = {mask[1], mask[2], mask[3], mask[0]};
  }
  return mask;
}

bool is_valid_code(int code) noexcept {
  return (code >= Close::normal && code <= Close::unsupported_data) ||
         (code >= Close::invalid_data && code <= Close::bad_gateway) ||
         (code >= 3000 && code <= 4999);
}

Incoming parse_close(std::string_view payload) {
  if (payload.empty()) return Close{Close::no_code};
  if (payload.size() == 1) return malformed("a close code is cut short");
  const int code =
      static_cast<unsigned char>(payload[0]) << 8 | static_cast<unsigned char>(payload[1]);
  if (!is_valid_code(code)) return malformed("a close code is not valid");
  if (!is_utf8(payload.substr(2))) return not_utf8;
  return Close{code, std::string(payload.substr(2))};
}

}  // namespace

bool is_utf8(std::string_view text) {
  return utf8_length(text) == text.size();
}

bool can_be_sent(const Close& close) {
  return is_valid_code(close.code) && close.reason.size() <= longest_reason &&
         is_utf8(close.reason);
}

FrameCodec::FrameCodec(Role role, std::size_t message_size)
    : role_(role), message_size_(message_size) {
  restart_wslay();
}

void FrameCodec::restart_wslay() {
  const wslay_frame_callbacks callbacks{write, read, nullptr};
  wslay_frame_context* context = nullptr;
  if (wslay_frame_context_init(&context, &callbacks, this) != 0) throw std::bad_alloc();
  context_.reset(context);
}

std::optional<Incoming> FrameCodec::decode(std::string_view& input) {
  input_ = &input;
  const std::string_view given = input;
  while (true) {
    if (bypass_) {
      if (input.empty()) return std::nullopt;
      if (auto incoming = read_past_wslay(input)) return incoming;
      continue;
    }
    wslay_frame_iocb frame{};
    const ssize_t result = wslay_frame_recv(context_.get(), &frame);
    if (result == WSLAY_ERR_WANT_READ) return std::nullopt;
    if (result < 0) return malformed("a frame is malformed");
    if (frame_left_ == 0) {
      if (const auto violation = begin_frame(frame)) return *violation;
    }
    const std::string_view piece(reinterpret_cast<const char*>(frame.data), frame.data_length);
    frame_left_ -= piece.size();
    auto incoming = wslay_is_ctrl_frame(frame.opcode) ? add_to_control(frame, piece)
                                                      : add_to_message(frame, piece);
    if (incoming) return incoming;
    if (frame_left_ > wslay_portion) {
      bypass_wslay(given.substr(0, given.size() - input.size()), piece);
    }
  }
}

// In the middle of a frame wslay gives out all that it has taken, so both end with the same bytes.
// It does not tell the mask, but that is the difference between them.
void FrameCodec::bypass_wslay(std::string_view taken, std::string_view unmasked) {
  Mask mask{};
  if (std::min(taken.size(), unmasked.size()) < mask.size()) return;
  std::transform(taken.end() - mask.size(), taken.end(), unmasked.end() - mask.size(), mask.begin(),
                 [](char before, char after) { return static_cast<char>(before ^ after); });
  restart_wslay();
  bypass_ = mask;
}

std::optional<Incoming> FrameCodec::read_past_wslay(std::string_view& input) {
  const std::string_view piece = input.substr(0, frame_left_);
  input.remove_prefix(piece.size());
  frame_left_ -= piece.size();
  message_.data.append(piece);
  if (role_ == Role::server) {
    bypass_ = apply_mask(*bypass_, std::span(message_.data).last(piece.size()));
  }
  if (frame_left_ == 0) bypass_.reset();
  return check_message();
}

std::optional<Violation> FrameCodec::begin_frame(const wslay_frame_iocb& frame) {
  if (frame.rsv != 0) return malformed("a frame has a reserved bit set");
  if ((frame.mask != 0) != (role_ == Role::server)) {
    return malformed("frames from a client, and no others, must be masked");
  }
  frame_left_ = frame.payload_length;
  is_last_frame_ = frame.fin != 0;
  switch (frame.opcode) {
    case WSLAY_PING:
    case WSLAY_PONG:
    case WSLAY_CONNECTION_CLOSE:
      return std::nullopt;
    case WSLAY_TEXT_FRAME:
    case WSLAY_BINARY_FRAME:
      if (std::exchange(in_message_, true)) return malformed("a message begins inside another");
      message_.is_binary = frame.opcode == WSLAY_BINARY_FRAME;
      break;
    case WSLAY_CONTINUATION_FRAME:
      if (!in_message_) return malformed("a fragment continues no message");
      break;
    default:
      return malformed("a frame has an unknown opcode");
  }
  if (frame.payload_length > message_size_ - message_.data.size()) {
    return Violation{Close::message_too_big, Errc::too_large, "a message is over the size limit"};
  }
  return std::nullopt;
}

std::optional<Incoming> FrameCodec::add_to_message(const wslay_frame_iocb& frame,
                                                   std::string_view piece) {
  // It grows with what arrives, so that announcing a large message reserves nothing.
  message_.data.append(piece);
  if (frame.payload_length == 0 && !is_last_frame_) return Filler{};
  return check_message();
}

std::optional<Incoming> FrameCodec::check_message() {
  const bool is_whole = is_last_frame_ && frame_left_ == 0;
  if (!message_.is_binary) {
    checked_ += utf8_length(std::string_view(message_.data).substr(checked_));
    const std::size_t unchecked = message_.data.size() - checked_;
    if (unchecked >= longest_character || (is_whole && unchecked > 0)) return not_utf8;
  }
  if (!is_whole) return std::nullopt;
  in_message_ = false;
  checked_ = 0;
  return std::exchange(message_, {});
}

std::optional<Incoming> FrameCodec::add_to_control(const wslay_frame_iocb& frame,
                                                   std::string_view piece) {
  control_.append(piece);
  if (frame_left_ > 0) return std::nullopt;
  std::string payload = std::exchange(control_, {});
  if (frame.opcode == WSLAY_PING) return Ping{std::move(payload)};
  if (frame.opcode == WSLAY_PONG) return Filler{};
  return parse_close(payload);
}

std::string FrameCodec::encode(wslay_opcode opcode, std::string_view payload) {
  const Mask mask = role_ == Role::client ? next_mask() : Mask();
  output_.reserve(longest_header + payload.size());
  wslay_frame_iocb frame{};
  frame.fin = 1;
  frame.opcode = static_cast<std::uint8_t>(opcode);
  frame.data = reinterpret_cast<const std::uint8_t*>(payload.data());
  frame.payload_length = frame.data_length = payload.size();
  if (wslay_frame_send(context_.get(), &frame) < 0) {
    leat::detail::fail(Errc::misuse, "encode a WebSocket frame");
  }
  if (role_ == Role::client) {
    output_[1] = static_cast<char>(output_[1] | mask_bit);
    output_.insert(output_.size() - payload.size(), mask.data(), mask.size());
    apply_mask(mask, std::span(output_).last(payload.size()));
  }
  return std::exchange(output_, {});
}

Mask FrameCodec::next_mask() {
  if (masks_.empty()) masks_ = random_bytes(256);
  Mask mask{};
  masks_.copy(mask.data(), mask.size(), masks_.size() - mask.size());
  masks_.resize(masks_.size() - mask.size());
  return mask;
}

std::string FrameCodec::encode(const Close& close) {
  if (close.code == Close::no_code) return encode(WSLAY_CONNECTION_CLOSE, "");
  const std::string code{static_cast<char>(close.code >> 8), static_cast<char>(close.code)};
  return encode(WSLAY_CONNECTION_CLOSE, code + close.reason);
}

ssize_t FrameCodec::read(std::uint8_t* room, std::size_t size, int /*flags*/, void* self) noexcept {
  std::string_view& input = *static_cast<FrameCodec*>(self)->input_;
  if (input.empty()) return -1;
  const std::size_t taken =
      input.copy(reinterpret_cast<char*>(room), std::min(size, wslay_portion));
  input.remove_prefix(taken);
  return static_cast<ssize_t>(taken);
}

ssize_t FrameCodec::write(const std::uint8_t* bytes, std::size_t size, int /*flags*/,
                          void* self) noexcept {
  static_cast<FrameCodec*>(self)->output_.append(reinterpret_cast<const char*>(bytes), size);
  return static_cast<ssize_t>(size);
}

}  // namespace leat::websocket::detail
