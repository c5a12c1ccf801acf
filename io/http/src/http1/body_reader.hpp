#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <leat/io/detail/progress_deadline.hpp>

#include "input.hpp"
#include "parser.hpp"

namespace leat::http::detail::http1 {

/// Takes one body out of the input.
class BodyReader {
 public:
  /// What ends a body that has no length.
  enum class Ending : bool { last_chunk, end_of_stream };

  BodyReader(Input& input, const Limits& limits, std::optional<std::uint64_t> length,
             Ending ending = Ending::last_chunk);

  /// Makes `transfer_time` the longest silence, however few bytes come in between.
  void allow_any_pace() noexcept { allows_any_pace_ = true; }
  /// A client must take those, and a server should not.
  void allow_folded_trailers() noexcept { allows_folded_trailers_ = true; }

  /// The next piece. Empty at the end, and from a refusal on.
  Task<std::string_view> next();
  /// Reads the rest for nothing, up to about `most` bytes.
  Task<> discard(std::uint64_t most);

  [[nodiscard]] bool finished() const noexcept { return remaining_ == 0 && !chunks_; }
  /// Zero for chunks.
  [[nodiscard]] std::uint64_t remaining() const noexcept { return remaining_; }
  /// True if reading it all will not use the stream.
  [[nodiscard]] bool has_arrived() const noexcept {
    return !chunks_ && remaining_ <= input_.pending().size();
  }
  /// True while `next` uses the stream.
  [[nodiscard]] bool is_waiting() const noexcept { return is_waiting_; }
  [[nodiscard]] const Refusal& refusal() const noexcept { return refusal_; }
  [[nodiscard]] const Headers& trailers() const noexcept { return trailers_; }

 private:
  std::string_view take_pending();
  Task<> await_more();

  Input& input_;
  bool ends_with_stream_;
  bool allows_any_pace_ = false;
  bool allows_folded_trailers_ = false;
  bool is_waiting_ = false;
  std::uint64_t remaining_;
  /// Set until the last chunk has been read.
  std::unique_ptr<ChunkDecoder> chunks_;
  Headers trailers_;
  Refusal refusal_;
  /// Most requests have no body, and so no need of this.
  std::optional<leat::detail::ProgressDeadline> progress_;
};

}  // namespace leat::http::detail::http1
