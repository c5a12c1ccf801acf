#include "frames.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include <leat/runtime/detail/text.hpp>

#include "random.hpp"

namespace leat::websocket::detail {
namespace {

constexpr std::size_t longest_header = 14;
constexpr std::size_t longest_character = 4;
constexpr std::size_t longest_reason = 123;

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
  const wslay_frame_callbacks callbacks{write, read, take_mask};
  wslay_frame_context* context = nullptr;
  if (wslay_frame_context_init(&context, &callbacks, this) != 0) throw std::bad_alloc();
  context_.reset(context);
}

std::optional<Incoming> FrameCodec::decode(std::string_view& input) {
  input_ = &input;
  while (true) {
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
  }
}

std::optional<Violation> FrameCodec::begin_frame(const wslay_frame_iocb& frame) {
  if (frame.rsv != 0) return malformed("a frame has a reserved bit set");
  if ((frame.mask != 0) != (role_ == Role::server)) {
    return malformed("frames from a client, and no others, must be masked");
  }
  frame_left_ = frame.payload_length;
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
  const bool is_whole = frame.fin != 0 && frame_left_ == 0;
  if (!message_.is_binary) {
    checked_ += utf8_length(std::string_view(message_.data).substr(checked_));
    const std::size_t unchecked = message_.data.size() - checked_;
    if (unchecked >= longest_character || (is_whole && unchecked > 0)) return not_utf8;
  }
  if (!is_whole) {
    if (frame.payload_length == 0) return Filler{};
    return std::nullopt;
  }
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
  if (role_ == Role::client && masks_.empty()) masks_ = random_bytes(256);
  output_.reserve(longest_header + payload.size());
  wslay_frame_iocb frame{};
  frame.fin = 1;
  frame.opcode = static_cast<std::uint8_t>(opcode);
  frame.mask = role_ == Role::client;
  frame.data = reinterpret_cast<const std::uint8_t*>(payload.data());
  frame.payload_length = frame.data_length = payload.size();
  if (wslay_frame_send(context_.get(), &frame) < 0) {
    leat::detail::fail(Errc::misuse, "encode a WebSocket frame");
  }
  return std::exchange(output_, {});
}

std::string FrameCodec::encode(const Close& close) {
  if (close.code == Close::no_code) return encode(WSLAY_CONNECTION_CLOSE, "");
  const std::string code{static_cast<char>(close.code >> 8), static_cast<char>(close.code)};
  return encode(WSLAY_CONNECTION_CLOSE, code + close.reason);
}

ssize_t FrameCodec::read(std::uint8_t* room, std::size_t size, int /*flags*/, void* self) noexcept {
  std::string_view& input = *static_cast<FrameCodec*>(self)->input_;
  if (input.empty()) return -1;
  const std::size_t taken = input.copy(reinterpret_cast<char*>(room), size);
  input.remove_prefix(taken);
  return static_cast<ssize_t>(taken);
}

ssize_t FrameCodec::write(const std::uint8_t* bytes, std::size_t size, int /*flags*/,
                          void* self) noexcept {
  static_cast<FrameCodec*>(self)->output_.append(reinterpret_cast<const char*>(bytes), size);
  return static_cast<ssize_t>(size);
}

int FrameCodec::take_mask(std::uint8_t* room, std::size_t size, void* self) noexcept {
  std::string& masks = static_cast<FrameCodec*>(self)->masks_;
  masks.copy(reinterpret_cast<char*>(room), size, masks.size() - size);
  masks.resize(masks.size() - size);
  return 0;
}

}  // namespace leat::websocket::detail
