#pragma once

#include <cstdint>
#include <optional>

#include <leat/http/body.hpp>
#include <leat/runtime/event.hpp>

#include "body_tally.hpp"
#include "output.hpp"

namespace leat::http::detail::http1 {

/// Frames a streamed body, whose head is in the output already. Writes that follow one another
/// gather there, and leave in one send as soon as the producer waits for anything.
class FramingWriter final : public BodyWriter {
 public:
  /// With neither chunks nor a length, the end of the stream ends the body.
  FramingWriter(Output& output, bool chunked, std::optional<std::uint64_t> length) noexcept;
  ~FramingWriter() { output_.take_probe_bytes(); }

  Task<> write(Bytes bytes) override;
  void add_trailer(std::string_view name, std::string_view value) override {
    trailers_.add(name, value);
  }

  /// Writes all of `body`. Its end, or even all of it, is left in the output. Fails as the producer
  /// does, or if the body is not whole.
  Task<> send(const Body& body);
  [[nodiscard]] std::uint64_t written() const noexcept { return tally_.written(); }

 private:
  /// Gives the producer's failure. Throwing it would cancel a flush, and so lose earlier writes.
  Task<leat::detail::Error> produce(const Body& body);
  Task<> flush_while_producer_waits();
  void offer_probe_bytes() noexcept;
  void check_peer() const;

  Output& output_;
  BodyTally tally_;
  Headers trailers_;
  bool chunked_;
  /// Set when there are bytes to flush, and when the producer has ended.
  Event has_news_;
  bool has_produced_ = false;
};

}  // namespace leat::http::detail::http1
