#pragma once

// Bytes in, verdicts out: nothing here waits.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <leat/http/headers.hpp>
#include <leat/http/limits.hpp>

#include "server/request_head.hpp"

namespace leat::http::detail::http1 {

/// A request line and its headers. It borrows the bytes.
struct Head : RequestHead {
  /// How many bytes it took. Zero until all of it has arrived.
  std::size_t size = 0;
  bool expects_continue = false;
  bool keep_alive = false;
  bool is_http_1_0 = false;

  [[nodiscard]] bool incomplete() const noexcept { return size == 0 && !refusal; }
};

/// Parses the head at the front of `bytes`, from its beginning.
Head parse_head(std::string_view bytes, const Limits& limits);

/// A status line and its headers.
struct StatusHead {
  /// How many bytes it took. Zero until all of it has arrived.
  std::size_t size = 0;
  Refusal refusal;

  int status = 0;
  Headers headers;
  /// With neither of these, a body ends with the connection.
  std::optional<std::uint64_t> content_length;
  bool chunked = false;
  bool keep_alive = false;

  [[nodiscard]] bool incomplete() const noexcept { return size == 0 && !refusal; }
};

StatusHead parse_status_head(std::string_view bytes, std::size_t header_size);

/// Whether a head is worth parsing again, now that more than `seen` bytes have arrived. Doing that
/// for each byte that trickles in would take quadratic time.
inline bool may_be_whole(std::string_view bytes, std::size_t seen, std::size_t limit) noexcept {
  const std::string_view fresh = bytes.substr(seen < 2 ? 0 : seen - 2);
  return bytes.size() >= limit || fresh.find("\n\r\n") != std::string_view::npos ||
         fresh.find("\n\n") != std::string_view::npos;
}

class ChunkDecoder {
 public:
  struct Step {
    /// How many bytes were used. The others must be offered again.
    std::size_t consumed = 0;
    /// A part of the bytes. Empty at the end, on a refusal, and when more are needed.
    std::string_view data;
    bool finished = false;
    /// Whether those bytes held a trailer that went on over a second line.
    bool has_folded_trailer = false;
    Refusal refusal;
  };

  static std::unique_ptr<ChunkDecoder> make(const Limits& limits);
  virtual ~ChunkDecoder() = default;

  /// Goes as far as the next piece of the body.
  virtual Step decode(std::string_view bytes) = 0;
  /// Once it has finished.
  virtual Headers take_trailers() noexcept = 0;
};

}  // namespace leat::http::detail::http1
