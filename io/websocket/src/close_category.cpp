#include <string_view>

#include <fmt/format.h>

#include <leat/websocket/message.hpp>

namespace leat::websocket {
namespace {

std::string_view meaning_of(int code) noexcept {
  switch (code) {
    case Close::going_away:
      return "going away";
    case Close::protocol_error:
      return "protocol error";
    case Close::unsupported_data:
      return "unsupported data";
    case Close::invalid_data:
      return "invalid data";
    case Close::policy_violation:
      return "policy violation";
    case Close::message_too_big:
      return "message too big";
    case Close::missing_extension:
      return "missing extension";
    case Close::internal_error:
      return "internal error";
    case Close::service_restart:
      return "service restart";
    case Close::try_again_later:
      return "try again later";
    case Close::bad_gateway:
      return "bad gateway";
    default:
      return {};
  }
}

class CloseCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "websocket"; }
  [[nodiscard]] std::string message(int code) const override {
    const std::string_view meaning = meaning_of(code);
    return fmt::format("close code {}{}{}", code, meaning.empty() ? "" : ", ", meaning);
  }
};

}  // namespace

const std::error_category& close_category() noexcept {
  static const CloseCategory category;
  return category;
}

}  // namespace leat::websocket
