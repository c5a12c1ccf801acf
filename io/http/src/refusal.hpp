#pragma once

#include <string_view>

#include <leat/runtime/error.hpp>

namespace leat::http::detail {

/// Why a message is not taken: the status that a server answers it with, and a literal that is told
/// to the peer or the caller.
struct Refusal {
  int status = 0;
  std::string_view reason{};

  explicit operator bool() const noexcept { return status != 0; }
  /// What a read of that message fails with.
  [[nodiscard]] Errc code() const noexcept;
};

inline constexpr Refusal body_too_large{413, "the body is larger than the limit"};
inline constexpr Refusal body_too_slow{408, "the body came too slowly"};
inline constexpr Refusal body_cut_short{400, "the connection ended in the middle of the body"};
inline constexpr Refusal head_too_large{431, "the headers are larger than the limit"};
inline constexpr Refusal bad_host{400, "the Host header is malformed"};
inline constexpr Refusal unmet_expectation{417, "the only expectation that is met is 100-continue"};
inline constexpr Refusal not_a_proxy{501, "this server is not a proxy"};

inline Errc Refusal::code() const noexcept {
  if (status == 408) return Errc::timed_out;
  if (status == 503) return Errc::overloaded;
  if (status == 413 || status == 414 || status == 431) return Errc::too_large;
  return reason == body_cut_short.reason ? Errc::truncated : Errc::malformed;
}

}  // namespace leat::http::detail
