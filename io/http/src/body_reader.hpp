#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include <leat/io/detail/progress_deadline.hpp>

#include "input.hpp"
#include "output.hpp"
#include "parser.hpp"

namespace leat::http::detail {

/// Takes one request's body out of the input.
class BodyReader {
 public:
  BodyReader(const Head& head, Input& input, Output& output, const Limits& limits);

  /// The next piece. Empty at the end, and from a refusal on.
  Task<std::string_view> next();
  /// Throws the refusal, if there has been one.
  void check() const;

  /// Tells a client that waits for it to send the body.
  void invite();
  /// False if the connection should rather be closed than the rest be read for nothing.
  [[nodiscard]] bool can_discard() const noexcept;
  /// Reads the rest for nothing, up to a bound.
  Task<> discard();

  [[nodiscard]] bool finished() const noexcept { return remaining_ == 0 && !chunks_; }
  /// True if reading it all will not use the stream.
  [[nodiscard]] bool has_arrived() const noexcept {
    return !chunks_ && remaining_ <= input_.pending().size();
  }
  [[nodiscard]] const Refusal& refusal() const noexcept { return refusal_; }

 private:
  std::string_view take_pending();
  Task<> await_more();

  Input& input_;
  Output& output_;
  const Limits& limits_;
  std::uint64_t remaining_;
  /// Set until the last chunk has been read.
  std::unique_ptr<ChunkDecoder> chunks_;
  bool owes_invitation_;
  Refusal refusal_;
  leat::detail::ProgressDeadline progress_{limits_.transfer_time};
};

}  // namespace leat::http::detail
