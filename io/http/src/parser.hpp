#pragma once

// Bytes in, verdicts out: nothing here waits, and nothing of Beast shows.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include <leat/http/limits.hpp>

#include "target.hpp"

namespace leat::http::detail {

/// Why a request is not served. The reason is a literal, and is told to the client.
struct Refusal {
  int status = 0;
  std::string_view reason{};

  explicit operator bool() const noexcept { return status != 0; }
};

/// A request line and its headers. It borrows the bytes.
struct Head {
  /// How many bytes it took. Zero until all of it has arrived.
  std::size_t size = 0;
  Refusal refusal;

  std::string_view method;
  Target target;
  /// The header lines, each with its CRLF.
  std::string_view fields;
  std::uint64_t content_length = 0;
  bool chunked = false;
  bool expects_continue = false;
  bool keep_alive = false;
  bool is_http_1_0 = false;

  [[nodiscard]] bool incomplete() const noexcept { return size == 0 && !refusal; }
};

/// Parses the head at the front of `bytes`, from its beginning.
Head parse_head(std::string_view bytes, const Limits& limits);

class ChunkDecoder {
 public:
  struct Step {
    /// How many bytes were used. The others must be offered again.
    std::size_t consumed = 0;
    /// A part of the bytes. Empty at the end, on a refusal, and when more are needed.
    std::string_view data;
    bool finished = false;
    Refusal refusal;
  };

  static std::unique_ptr<ChunkDecoder> make(const Limits& limits);
  virtual ~ChunkDecoder() = default;

  /// Goes as far as the next piece of the body.
  virtual Step decode(std::string_view bytes) = 0;
};

}  // namespace leat::http::detail
