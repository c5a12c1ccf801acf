#include <leat/io/writer.hpp>

#include "outbox.hpp"

namespace leat {
namespace detail {
namespace {

Error moved_from() {
  return {Errc::closed, "write to a leat::Writer that was moved from"};
}

}  // namespace

bool Post::start() {
  if (outbox_ != nullptr) return outbox_->start(*this);
  error_ = moved_from();
  return true;
}

void Post::cancel(Fiber& fiber) noexcept {
  unlink();
  fiber.abort();
}

std::string_view Post::describe() const noexcept {
  if (kind_ == Kind::failure) return "a writer's failure";
  return kind_ == Kind::flush ? "a writer to be flushed" : "room in a writer";
}

void ReleaseOutbox::operator()(Outbox* outbox) const noexcept {
  outbox->release();
}

}  // namespace detail

Writer::Writer(const WriterOptions& options, AnyStream stream)
    : outbox_(new detail::Outbox(std::move(stream), options)) {}

bool Writer::try_write(Bytes bytes) {
  if (!outbox_) detail::moved_from().raise();
  return outbox_->try_write(bytes);
}

}  // namespace leat
