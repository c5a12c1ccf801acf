#include "body_reader.hpp"

#include <fmt/format.h>

#include <leat/runtime/shield.hpp>

namespace leat::http::detail {
namespace {

/// Past this, a new connection costs less than reading what nobody wants.
constexpr std::uint64_t most_discarded = std::uint64_t{256} * 1024;

constexpr Refusal cut_short{400, "the connection ended in the middle of the body"};

Errc code_of(const Refusal& refusal) noexcept {
  if (refusal.status == 408) return Errc::timed_out;
  if (refusal.status != 400) return Errc::too_large;
  return refusal.reason == cut_short.reason ? Errc::truncated : Errc::malformed;
}

}  // namespace

BodyReader::BodyReader(const Head& head, Input& input, Output& output, const Limits& limits)
    : input_(input),
      output_(output),
      limits_(limits),
      remaining_(head.content_length),
      chunks_(head.chunked ? ChunkDecoder::make(limits) : nullptr),
      owes_invitation_(head.expects_continue && !has_arrived()) {}

Task<std::string_view> BodyReader::next() {
  while (!finished() && !refusal_) {
    const std::string_view piece = take_pending();
    if (!piece.empty()) co_return piece;
    if (!finished() && !refusal_) co_await await_more();
  }
  co_return std::string_view();
}

std::string_view BodyReader::take_pending() {
  std::string_view piece;
  if (chunks_) {
    const ChunkDecoder::Step step = chunks_->decode(input_.pending());
    input_.consume(step.consumed);
    refusal_ = step.refusal;
    if (step.finished) chunks_.reset();
    piece = step.data;
  } else {
    piece = input_.pending().substr(0, remaining_);
    input_.consume(piece.size());
    remaining_ -= piece.size();
  }
  progress_.count(piece.size());
  return piece;
}

Task<> BodyReader::await_more() {
  if (owes_invitation_) {
    invite();
    // Cancelling the read must not tear this write.
    co_await shield(output_.flush());
  }
  const auto waiting = progress_.waiting();
  const Input::Arrival arrival = input_.add(co_await input_.receive(progress_.limit()));
  if (arrival == Input::Arrival::end) refusal_ = cut_short;
  if (arrival == Input::Arrival::late) refusal_ = {408, "the body came too slowly"};
}

void BodyReader::check() const {
  if (!refusal_) return;
  leat::detail::fail(code_of(refusal_), fmt::format("read a request ({})", refusal_.reason));
}

void BodyReader::invite() {
  if (std::exchange(owes_invitation_, false)) output_.append("HTTP/1.1 100 Continue\r\n\r\n");
}

bool BodyReader::can_discard() const noexcept {
  // A client that was not invited may or may not send its body, so what follows is ambiguous.
  return finished() || (!refusal_ && !owes_invitation_ && remaining_ <= most_discarded);
}

Task<> BodyReader::discard() {
  for (std::uint64_t total = 0; total <= most_discarded;) {
    const std::string_view piece = co_await next();
    if (piece.empty()) break;
    total += piece.size();
  }
}

}  // namespace leat::http::detail
