#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "names.hpp"

namespace leat::detail::redis {

/// A cluster shares its keys out among its primaries in so many slots.
inline constexpr std::size_t slot_count = 16384;

/// If `key` has a tag in braces, only that decides.
std::size_t slot_of(std::string_view key) noexcept;

/// A MOVED or ASK reply.
struct Redirection {
  /// Empty for any other error. `sender` is the address of the server that gave it.
  static std::optional<Redirection> parse(std::string_view error_reply, std::string_view sender);

  std::size_t slot;
  std::string address;
  /// ASK: the slot is on the move, and only this command is to go there.
  bool once;
};

/// Which server has which slot, as far as is known.
class SlotMap {
 public:
  /// From the reply of `sender` to CLUSTER SLOTS. Empty if that is malformed or names no server.
  static std::optional<SlotMap> parse(const Reply& ranges, std::string_view sender);

  /// The primary's address, or null.
  [[nodiscard]] const std::string* owner_of(std::size_t slot) const noexcept;
  void assign(std::size_t first_slot, std::size_t last_slot, std::string_view address);

  /// Of the primaries and the replicas.
  [[nodiscard]] const std::vector<std::string>& addresses() const noexcept { return addresses_; }

 private:
  static constexpr std::uint16_t nobody = UINT16_MAX;

  std::uint16_t add(std::string_view address);

  std::vector<std::string> addresses_;
  /// For each slot, an index into `addresses_`. Empty until one is assigned.
  std::vector<std::uint16_t> owners_;
};

}  // namespace leat::detail::redis
