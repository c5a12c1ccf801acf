#include <algorithm>

#include <leat/redis/detail/command.hpp>

namespace leat::detail::redis {
namespace {

/// Compares without regard to case. `known` has no small letters.
bool spells(std::string_view given, std::string_view known) noexcept {
  return std::ranges::equal(
      given, known, [](char a, char b) { return (a >= 'a' && a <= 'z' ? a - 'a' + 'A' : a) == b; });
}

bool spells_any(std::string_view given, auto... known) noexcept {
  return (spells(given, known) || ...);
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
    return spells(rest.substr(0, encoded.size()), encoded);
  };
  if (spells(name_, "CLIENT")) return !goes_on_with("\r\n$5\r\nREPLY");
  if (spells(name_, "SCRIPT")) return !goes_on_with("\r\n$5\r\nDEBUG");
  return !spells_any(name_, "AUTH", "HELLO", "SELECT", "RESET", "QUIT", "MULTI", "WATCH", "MONITOR",
                     "SYNC", "PSYNC", "REPLCONF", "SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE",
                     "UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE");
}

}  // namespace leat::detail::redis
