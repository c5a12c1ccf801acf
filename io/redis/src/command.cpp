#include <leat/redis/detail/command.hpp>
#include <leat/runtime/detail/text.hpp>

namespace leat::detail::redis {
namespace {

bool spells_any(std::string_view given, auto... known) noexcept {
  return (equal_ignoring_case(given, known) || ...);
}

}  // namespace

Command Command::copy() const {
  Command made;
  made.bytes_ = std::make_unique_for_overwrite<char[]>(size_);
  made.size_ = bytes().copy(made.bytes_.get(), size_);
  made.name_ = {made.bytes_.get() + (name_.data() - bytes_.get()), name_.size()};
  return made;
}

bool Command::can_share_connection() const noexcept {
  // The server does not answer an empty array.
  if (name_.empty()) return false;
  const auto goes_on_with = [this](std::string_view encoded) {
    const std::string_view rest(name_.data() + name_.size(), bytes_.get() + size_);
    return equal_ignoring_case(rest.substr(0, encoded.size()), encoded);
  };
  if (equal_ignoring_case(name_, "CLIENT")) return !goes_on_with("\r\n$5\r\nREPLY");
  if (equal_ignoring_case(name_, "SCRIPT")) return !goes_on_with("\r\n$5\r\nDEBUG");
  return !spells_any(name_, "AUTH", "HELLO", "SELECT", "RESET", "QUIT", "MULTI", "WATCH", "MONITOR",
                     "SYNC", "PSYNC", "REPLCONF", "SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE",
                     "UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE");
}

}  // namespace leat::detail::redis
