#include <leat/http/body.hpp>

namespace leat::http {
namespace {

Task<> relay(detail::BodySource& source, BodyWriter& out) {
  while (true) {
    const std::string_view piece = co_await source.read_some();
    if (piece.empty()) break;
    co_await out.write(piece);
  }
  for (const Header trailer : source.trailers()) out.add_trailer(trailer.name, trailer.value);
}

}  // namespace

Body::Body(std::shared_ptr<detail::BodySource> source, std::optional<std::uint64_t> length)
    : stream_(std::make_shared<Stream>(Stream{{}, std::move(source), length})) {}

Body Body::stream(Producer producer, std::optional<std::uint64_t> length) {
  Body body;
  if (producer) body.stream_ = std::make_shared<Stream>(Stream{std::move(producer), {}, length});
  return body;
}

Task<> Body::write_to(BodyWriter& out) const {
  if (!stream_) return out.write(bytes_);
  return stream_->source ? relay(*stream_->source, out) : stream_->producer(out);
}

}  // namespace leat::http
