#include <optional>
#include <variant>

#include <boost/beast/websocket/detail/utf8_checker.hpp>

#include <leat/websocket.hpp>

#include "../../io/websocket/src/frames.hpp"
#include "../websocket/wire.hpp"
#include "target.hpp"

namespace fuzz {
namespace {

namespace ws = leat::websocket;
using ws::detail::Role;

/// What a stream of frames holds, up to its close or its first fault.
struct Conversation {
  std::vector<ws::Message> messages;
  std::vector<std::string> pings;
  std::optional<ws::Close> close;
  bool is_broken = false;

  bool operator==(const Conversation&) const = default;
};

/// Reads whole frames as RFC 6455 says, without leat's check of UTF-8.
class FrameModel {
 public:
  FrameModel(Role role, std::size_t message_size) : role_(role), message_size_(message_size) {}

  /// Leaves a frame that is cut short in `bytes`.
  Conversation read(std::string_view& bytes) {
    while (bytes.size() >= 2 && !seen_.close && !seen_.is_broken) {
      const std::size_t first = wire::number_in(bytes.substr(0, 1));
      const std::size_t second = wire::number_in(bytes.substr(1, 1));
      std::size_t size = second & 0x7f;
      const std::size_t digits = size < 126 ? 0 : size == 126 ? 2 : 8;
      const std::size_t mask_size = second >= 0x80 ? 4 : 0;
      const std::size_t start = 2 + digits + mask_size;
      if (digits > 0) size = wire::number_in(bytes.substr(2, digits));
      if (bytes.size() < start || bytes.size() - start < size) break;

      const std::string_view mask = bytes.substr(2 + digits, mask_size);
      const bool is_shortest = wire::header(0, size, mask).size() == start;
      seen_.is_broken = !is_shortest || mask.empty() == (role_ == Role::server) ||
                        !take(first, wire::masked(bytes.substr(start, size), mask));
      bytes.remove_prefix(start + size);
    }
    return seen_;
  }

 private:
  static bool is_text(std::string_view text) {
    return boost::beast::websocket::detail::check_utf8(text.data(), text.size());
  }

  static bool may_become_text(std::string_view text) {
    for (std::size_t cut = 0; cut <= std::min<std::size_t>(3, text.size()); ++cut) {
      if (is_text(text.substr(0, text.size() - cut))) return true;
    }
    return false;
  }

  bool take(std::size_t first, const std::string& payload) {
    const std::size_t opcode = first & 0x7f;
    const bool is_last = first >= wire::last;
    if (opcode <= wire::binary) return take_data(opcode, is_last, payload);
    if (!is_last || payload.size() > 125) return false;
    if (opcode == wire::close) return take_close(payload);
    if (opcode == wire::ping) seen_.pings.push_back(payload);
    return opcode == wire::ping || opcode == wire::pong;
  }

  bool take_data(std::size_t opcode, bool is_last, const std::string& payload) {
    if ((opcode == wire::more) != partial_.has_value()) return false;
    if (!partial_) partial_ = ws::Message{"", opcode == wire::binary};
    const std::string& data = partial_->data.append(payload);
    if (data.size() > message_size_) return false;
    if (!partial_->is_binary && !(is_last ? is_text(data) : may_become_text(data))) return false;
    if (is_last) {
      seen_.messages.push_back(*partial_);
      partial_.reset();
    }
    return true;
  }

  bool take_close(const std::string& payload) {
    if (payload.empty()) {
      seen_.close = ws::Close{ws::Close::no_code};
      return true;
    }
    const auto code = static_cast<int>(wire::number_in(payload.substr(0, 2)));
    const bool is_named = code >= 1000 && code <= 1014 && (code < 1004 || code > 1006);
    if (!(is_named || (code >= 3000 && code < 5000)) || !is_text(payload.substr(2))) return false;
    seen_.close = ws::Close{code, payload.substr(2)};
    return true;
  }

  Role role_;
  std::size_t message_size_;
  Conversation seen_;
  std::optional<ws::Message> partial_;
};

Conversation decode_in_pieces(ws::detail::FrameCodec& codec, std::string_view bytes, Dice& dice) {
  Conversation seen;
  const bool is_cut_up = dice.below(4) > 0;
  while (!bytes.empty()) {
    std::string_view piece = bytes.substr(0, is_cut_up ? dice.piece() : bytes.size());
    bytes.remove_prefix(piece.size());
    while (const auto incoming = codec.decode(piece)) {
      if (const auto* each = std::get_if<ws::Message>(&*incoming)) seen.messages.push_back(*each);
      if (const auto* each = std::get_if<ws::detail::Ping>(&*incoming)) {
        seen.pings.push_back(each->payload);
      }
      if (const auto* each = std::get_if<ws::Close>(&*incoming)) seen.close = *each;
      seen.is_broken = std::holds_alternative<ws::detail::Violation>(*incoming);
      if (seen.close || seen.is_broken) return seen;
    }
    expect(piece.empty());
  }
  return seen;
}

template <Role role>
std::string make_frames(Dice& dice) {
  using namespace wire;
  const std::string_view mask = role == Role::server ? "m4sk" : "";
  const std::vector<std::string> parts{
      frame(last | text, "plain text, and then é", mask),
      frame(last | binary, std::string(200, '\xff'), mask),
      frame(text, std::string(401, 'a') + "\xc3", mask) +
          frame(last | more, "\xa9" + std::string(300, 'b'), mask),
      frame(last | text, "", mask),
      frame(text, "\xf0\x9f", mask) + frame(last | ping, "between", mask) + frame(more, "", mask) +
          frame(last | more, "\x8c\x8a", mask),
      frame(last | pong, "unasked", mask),
  };
  return dice.join(parts, 6) + dice.pick({"", closing(1000, "", mask), closing(4000, "why", mask)});
}

template <Role role>
void judge_frames(std::string_view bytes, Dice& dice) {
  const std::size_t message_size = dice.below(4) == 0 ? dice.below(256) : 8192;
  ws::detail::FrameCodec codec(role, message_size);
  const Conversation seen = decode_in_pieces(codec, bytes, dice);
  Conversation expected = FrameModel(role, message_size).read(bytes);
  // A frame may be refused before all of it has come.
  if (!bytes.empty() && !expected.close) expected.is_broken |= seen.is_broken;
  expect(seen == expected);
}

leat::Task<> echo_each(ws::Socket& socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

void judge_echo_server(std::string_view bytes, Dice& dice) {
  constexpr std::size_t any_size = SIZE_MAX;
  leat::http::Server server(ws::Endpoint(echo_each, {.limits = {.control_rate = any_size}}));
  const std::string request =
      "GET / HTTP/1.1\r\nHost: test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
  const std::string replies =
      converse([&](leat::MemoryStream end) { return server.serve_stream(std::move(end)); },
               request + std::string(bytes), dice.below(2) == 0 ? dice.piece() : 65536);
  expect(replies.starts_with("HTTP/1.1 101 "));

  std::string_view frames = std::string_view(replies).substr(replies.find("\r\n\r\n") + 4);
  const Conversation got = FrameModel(Role::client, any_size).read(frames);
  Conversation sent = FrameModel(Role::server, any_size).read(bytes);
  expect(!got.is_broken);
  if (sent.is_broken) expect(got.close && got.close->code != ws::Close::normal);
  if (sent.close) expect(got.close == sent.close);
  // Any other end may overtake the echoes.
  const bool is_orderly = sent.is_broken || (sent.close && sent.close->code == ws::Close::normal);
  if (!is_orderly) sent.messages.resize(got.messages.size());
  expect(got.messages == sent.messages);
}

}  // namespace

Targets websocket_targets() {
  return {
      {"ws-to-server", make_frames<Role::server>, judge_frames<Role::server>},
      {"ws-to-client", make_frames<Role::client>, judge_frames<Role::client>},
      {"ws-echo", make_frames<Role::server>, judge_echo_server},
  };
}

}  // namespace fuzz
