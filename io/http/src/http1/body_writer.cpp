#include "body_writer.hpp"

#include <exception>
#include <tuple>

#include <fmt/format.h>

#include <leat/runtime/when.hpp>

#include "text.hpp"

namespace leat::http::detail::http1 {

FramingWriter::FramingWriter(Output& output, bool chunked,
                             std::optional<std::uint64_t> length) noexcept
    : output_(output), tally_(length), chunked_(chunked) {}

Task<> FramingWriter::send(const Body& body) {
  offer_probe_bytes();
  if (body.is_streamed()) {
    const auto ends = co_await when_all(produce(body), flush_while_producer_waits());
    if (const leat::detail::Error& failure = std::get<0>(ends)) failure.raise();
  } else {
    co_await body.write_to(*this);
  }
  check_peer();
  tally_.check_whole();
  if (!chunked_) co_return;
  output_.take_probe_bytes();
  output_.append("0\r\n", end_to_end(trailers_).lines(), crlf);
}

Task<leat::detail::Error> FramingWriter::produce(const Body& body) {
  leat::detail::Error failure;
  try {
    co_await body.write_to(*this);
  } catch (...) {
    failure = leat::detail::Error(std::current_exception());
  }
  has_produced_ = true;
  has_news_.set();
  co_return failure;
}

Task<> FramingWriter::flush_while_producer_waits() {
  while (!has_produced_) {
    has_news_.reset();
    co_await output_.flush();
    co_await has_news_.wait();
  }
}

Task<> FramingWriter::write(Bytes bytes) {
  co_await leat::detail::Checkpoint();
  // An empty chunk would end the body.
  if (!tally_.begin_write(bytes.size())) co_return;
  check_peer();

  const std::string_view piece(bytes.data(), bytes.size());
  if (chunked_) {
    output_.take_probe_bytes();
    output_.append(fmt::format("{:x}\r\n", piece.size()));
  }
  if (output_.has_room_for(piece.size())) {
    output_.append(piece);
  } else {
    co_await output_.flush(piece);
    check_peer();
  }
  if (chunked_) output_.append(crlf);
  offer_probe_bytes();
  tally_.end_write(bytes.size());
  if (!output_.empty() && !has_news_.is_set()) has_news_.set();
}

void FramingWriter::offer_probe_bytes() noexcept {
  // A chunk's size may begin with zeros. Some parsers take only 16 digits in all.
  if (chunked_) output_.offer_probe_bytes("000000");
}

void FramingWriter::check_peer() const {
  if (output_.broken()) BodyTally::fail_for_lost_peer();
}

}  // namespace leat::http::detail::http1
