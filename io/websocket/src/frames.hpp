#pragma once

// Turns bytes into messages and back, with no I/O. Section 5 of RFC 6455 has the format.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include <leat/runtime/error.hpp>
#include <leat/websocket/message.hpp>

namespace leat::websocket::detail {

enum class Role : bool { server, client };

enum class Opcode : std::uint8_t { continuation, text, binary, close = 8, ping, pong };

using Mask = std::array<char, 4>;

struct Ping {
  std::string payload;
};

/// A pong or an empty fragment, which only shows that the peer is there.
struct NoData {};

/// A breach of the protocol or of a limit: what the peer is told, and what the caller is.
struct Violation {
  Close::Code code;
  Errc error;
  std::string_view reason;
};

using Incoming = std::variant<Message, Ping, NoData, Close, Violation>;

bool can_be_sent(const Close& close);
std::string payload_of(const Close& close);

class FrameCodec {
 public:
  /// `message_size` is the most that is accepted.
  FrameCodec(Role role, std::size_t message_size) noexcept
      : role_(role), message_size_(message_size) {}

  /// Takes bytes from the front of `input`. It gives nothing once it needs more than there are.
  /// It must not be called after it has given a `Close` or a `Violation`.
  std::optional<Incoming> decode(std::string_view& input);
  /// How much it holds of a message that is not whole yet.
  [[nodiscard]] std::size_t partial_size() const noexcept { return message_.data.size(); }

  [[nodiscard]] std::size_t encoded_size(std::size_t payload_size) const noexcept;
  /// Writes one whole frame to `room`, which has its `encoded_size`.
  void encode(Opcode opcode, std::string_view payload, std::span<char> room);

 private:
  static constexpr std::size_t longest_header = 14;

  /// A frame whose header has been read.
  struct Frame {
    /// How much of the payload is still to come, and the mask for its next bytes.
    std::uint64_t left = 0;
    Mask mask{};
    Opcode opcode = Opcode::continuation;
    bool is_last = false;
  };

  /// Gives the header once it is whole, and until then nothing.
  std::string_view take_header(std::string_view& input) noexcept;
  std::optional<Violation> begin_frame(std::string_view header);
  std::optional<Violation> begin_data_frame();
  void take_payload(std::string_view& input, std::string& payload);
  std::optional<Incoming> continue_control_frame(std::string_view& input);
  std::optional<Incoming> continue_data_frame(std::string_view& input);
  Mask next_mask();

  Role role_;
  bool in_frame_ = false;
  bool in_message_ = false;
  std::uint8_t header_size_ = 0;
  std::array<char, longest_header> header_{};
  Frame frame_;
  std::size_t message_size_;
  Message message_;
  /// How much of a text message is known to be whole characters.
  std::size_t checked_ = 0;
  /// The payload of a control frame, which may come between the fragments of a message.
  std::string control_;

  /// Fetched many at a time, to save a system call for each frame.
  std::string masks_;
};

}  // namespace leat::websocket::detail
