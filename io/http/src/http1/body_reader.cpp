#include "body_reader.hpp"

namespace leat::http::detail::http1 {

BodyReader::BodyReader(Input& input, const Limits& limits, std::optional<std::uint64_t> length,
                       Ending ending)
    : input_(input),
      ends_with_stream_(!length && ending == Ending::end_of_stream),
      remaining_(length.value_or(ends_with_stream_ ? UINT64_MAX : 0)),
      chunks_(length || ends_with_stream_ ? nullptr : ChunkDecoder::make(limits)) {
  if (!finished()) progress_.emplace(limits.transfer_time);
}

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
    if (step.has_folded_trailer && !allows_folded_trailers_) {
      refusal_ = {400, "a trailer goes on over a second line"};
    }
    if (step.finished && !refusal_) trailers_ = std::exchange(chunks_, nullptr)->take_trailers();
    piece = step.data;
  } else {
    piece = input_.pending().substr(0, remaining_);
    input_.consume(piece.size());
    remaining_ -= piece.size();
  }
  progress_->count(piece.size());
  if (allows_any_pace_ && !piece.empty()) progress_->restart();
  return piece;
}

Task<> BodyReader::await_more() {
  Input::Arrival arrival{};
  {
    is_waiting_ = true;
    const leat::detail::OnExit done([this] { is_waiting_ = false; });
    const auto waiting = progress_->waiting();
    arrival = co_await input_.await_more(progress_->limit());
  }
  if (arrival == Input::Arrival::resumed) progress_->restart();
  if (arrival == Input::Arrival::late) refusal_ = body_too_slow;
  if (arrival != Input::Arrival::end) co_return;
  if (ends_with_stream_ && !input_.failure()) {
    remaining_ = 0;
  } else {
    refusal_ = body_cut_short;
  }
}

Task<> BodyReader::discard(std::uint64_t most) {
  for (std::uint64_t total = 0; total <= most;) {
    const std::string_view piece = co_await next();
    if (piece.empty()) break;
    total += piece.size();
  }
}

}  // namespace leat::http::detail::http1
