#pragma once

#include <cstdint>
#include <optional>

#include <leat/http/body.hpp>

#include "body_tally.hpp"
#include "output.hpp"

namespace leat::http::detail::http1 {

/// Frames a streamed body, whose head is in the output already.
class FramingWriter final : public BodyWriter {
 public:
  /// With neither chunks nor a length, the end of the stream ends the body.
  FramingWriter(Output& output, bool chunked, std::optional<std::uint64_t> length) noexcept;
  ~FramingWriter() { output_.withdraw_spare(); }

  Task<> write(Bytes bytes) override;
  void add_trailer(std::string_view name, std::string_view value) override {
    trailers_.add(name, value);
  }

  /// Sends the head and then all of `body`, but for its end, which is left in the output. Fails as
  /// the producer does, or if the body is not whole.
  Task<> send(const Body& body);
  [[nodiscard]] std::uint64_t written() const noexcept { return tally_.written(); }

 private:
  Task<> flush(std::string_view tail = {});

  Output& output_;
  BodyTally tally_;
  Headers trailers_;
  bool chunked_;
};

}  // namespace leat::http::detail::http1
