#pragma once

#include <string>
#include <system_error>

namespace leat::websocket {

/// One whole message, however many fragments it came in.
struct Message {
  /// Valid UTF-8, unless it is binary.
  std::string data;
  /// False for text. A browser gets text as a string, and binary data as a `Blob`.
  bool is_binary = false;

  bool operator==(const Message&) const = default;
};

/// Why one side has closed.
struct Close {
  /// The codes that have names. Those from 3000 to 4999 are for libraries and programs to define.
  enum Code : int {
    normal = 1000,
    going_away = 1001,
    protocol_error = 1002,
    unsupported_data = 1003,
    /// The peer gave none. It cannot be sent.
    no_code = 1005,
    invalid_data = 1007,
    policy_violation = 1008,
    message_too_big = 1009,
    missing_extension = 1010,
    internal_error = 1011,
    service_restart = 1012,
    try_again_later = 1013,
    bad_gateway = 1014,
  };

  /// One of `Code`, or a number from 3000 to 4999.
  int code = normal;
  /// Up to 123 bytes of UTF-8, for people to read.
  std::string reason{};

  bool operator==(const Close&) const = default;
};

/// The category of the error with which calls fail after the peer has closed with a code that is
/// not normal. The error's value is that close code.
const std::error_category& close_category() noexcept;

}  // namespace leat::websocket
