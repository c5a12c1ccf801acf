#pragma once

// Turns bytes into messages and back, with no I/O. wslay reads and writes the frames. Its layer for
// whole messages is not used, since that allocates for every empty fragment, refuses the close
// codes from 1012, and answers a malformed frame with a close that has no code.
//
// wslay masks a byte at a time, which for a long frame costs more than the kernel's work. So
// masking is done here, and so is the unmasking of all but the start of a long frame.

#include <wslay/wslay.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <leat/runtime/error.hpp>
#include <leat/websocket/message.hpp>

namespace leat::websocket::detail {

enum class Role : bool { server, client };

using Mask = std::array<char, 4>;

struct Ping {
  std::string payload;
};

/// A pong or an empty fragment, which only shows that the peer is there.
struct Filler {};

/// A breach of the protocol or of a limit: what the peer is told, and what the caller is.
struct Violation {
  Close::Code code;
  Errc error;
  std::string_view reason;
};

using Incoming = std::variant<Message, Ping, Filler, Close, Violation>;

bool is_utf8(std::string_view text);
bool can_be_sent(const Close& close);

class FrameCodec {
 public:
  FrameCodec(Role role, std::size_t message_size);
  FrameCodec(const FrameCodec&) = delete;
  FrameCodec& operator=(const FrameCodec&) = delete;
  ~FrameCodec() = default;

  /// Takes bytes from the front of `input`. It gives nothing once it needs more than there are.
  /// It must not be called after it has given a `Close` or a `Violation`.
  std::optional<Incoming> decode(std::string_view& input);
  /// How much it holds of a message that is not whole yet.
  [[nodiscard]] std::size_t partial_size() const noexcept { return message_.data.size(); }

  /// These give one whole frame.
  std::string encode(wslay_opcode opcode, std::string_view payload);
  std::string encode(const Close& close);

 private:
  struct Free {
    void operator()(wslay_frame_context* context) const noexcept {
      wslay_frame_context_free(context);
    }
  };

  void restart_wslay();
  void bypass_wslay(std::string_view taken, std::string_view unmasked);
  std::optional<Incoming> read_past_wslay(std::string_view& input);
  std::optional<Violation> begin_frame(const wslay_frame_iocb& frame);
  std::optional<Incoming> add_to_message(const wslay_frame_iocb& frame, std::string_view piece);
  std::optional<Incoming> add_to_control(const wslay_frame_iocb& frame, std::string_view piece);
  /// Gives the message once it is whole, or a fault in its text.
  std::optional<Incoming> check_message();
  Mask next_mask();

  // wslay's callbacks. They do not allocate, since an exception cannot pass through it.
  static ssize_t read(std::uint8_t* room, std::size_t size, int flags, void* self) noexcept;
  static ssize_t write(const std::uint8_t* bytes, std::size_t size, int flags, void* self) noexcept;

  Role role_;
  std::size_t message_size_;
  std::unique_ptr<wslay_frame_context, Free> context_;

  std::string_view* input_ = nullptr;
  /// How much of the present frame's payload is still to come.
  std::uint64_t frame_left_ = 0;
  bool is_last_frame_ = false;
  /// Set while the rest of that payload goes past wslay, to the mask for its next bytes.
  std::optional<Mask> bypass_;
  std::string control_;
  bool in_message_ = false;
  Message message_;
  /// How much of a text message is known to be whole characters.
  std::size_t checked_ = 0;

  std::string output_;
  /// Fetched many at a time, to save a system call for each frame.
  std::string masks_;
};

}  // namespace leat::websocket::detail
