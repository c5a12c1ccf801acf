#include "error.hpp"

#include <string>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/log.hpp>

namespace leat::redis {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "leat::redis"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<Errc>(value)) {
      case Errc::rejected:
        return "rejected by the server";
      case Errc::denied:
        return "access denied";
      case Errc::unavailable:
        return "server unavailable";
      case Errc::lost:
        return "connection lost";
      case Errc::no_script:
        return "no such script";
      case Errc::no_group:
        return "no such group";
      case Errc::group_exists:
        return "the group exists";
    }
    return "unknown error";
  }
};

}  // namespace

std::error_code make_error_code(Errc code) noexcept {
  static const Category category;
  return {static_cast<int>(code), category};
}

}  // namespace leat::redis

namespace leat::detail::redis {
namespace {

/// The prefix, or that of the error inside if Redis 6 has wrapped one, as in "ERR Error running
/// script (call to f_1): @user_script:1: @user_script: 1: -READONLY You can't write".
std::string_view cause_of(std::string_view error_reply) noexcept {
  constexpr std::string_view mark = ": -";
  const std::size_t place = error_reply.find(mark);
  if (place == std::string_view::npos || !error_reply.starts_with("ERR Error running script")) {
    return prefix_of(error_reply);
  }
  return prefix_of(error_reply.substr(place + mark.size()));
}

bool has_too_many_clients(std::string_view error_reply) noexcept {
  return error_reply.starts_with("ERR max number of clients");
}

}  // namespace

std::string_view prefix_of(std::string_view error_reply) noexcept {
  return error_reply.substr(0, error_reply.find(' '));
}

RedisErrc code_of(std::string_view error_reply) noexcept {
  using enum leat::redis::Errc;
  static constexpr std::pair<std::string_view, RedisErrc> codes[] = {
      {"NOAUTH", denied},          {"WRONGPASS", denied},        {"NOPERM", denied},
      {"DENIED", denied},          {"LOADING", unavailable},     {"BUSY", unavailable},
      {"OOM", unavailable},        {"MISCONF", unavailable},     {"READONLY", unavailable},
      {"MASTERDOWN", unavailable}, {"NOREPLICAS", unavailable},  {"TRYAGAIN", unavailable},
      {"UNBLOCKED", unavailable},  {"CLUSTERDOWN", unavailable}, {"NOSCRIPT", no_script},
      {"NOGROUP", no_group},       {"BUSYGROUP", group_exists},
  };
  for (const auto& [prefix, code] : codes) {
    if (cause_of(error_reply) == prefix) return code;
  }
  return has_too_many_clients(error_reply) ? unavailable : rejected;
}

bool says_replica(std::string_view error_reply) noexcept {
  const std::string_view cause = cause_of(error_reply);
  return cause == "READONLY" || cause == "MASTERDOWN" ||
         error_reply.starts_with("ERR WAIT cannot be used with");
}

bool says_overloaded(std::string_view error_reply) noexcept {
  const std::string_view cause = cause_of(error_reply);
  return cause == "BUSY" || cause == "OOM" || cause == "LOADING" ||
         has_too_many_clients(error_reply);
}

Error refusal(std::string_view command_name, std::string_view error_reply) {
  return {code_of(error_reply), fmt::format("redis {:.40}: {}", command_name, error_reply)};
}

bool is_transient(std::error_code code) noexcept {
  return code == RedisErrc::unavailable || code == RedisErrc::lost;
}

void RetryLog::warn(const Error& failure) {
  if (now() < next_) return;
  next_ = now() + std::chrono::seconds(10);
  leat::log::warning("{}; trying again", failure.message());
}

}  // namespace leat::detail::redis
