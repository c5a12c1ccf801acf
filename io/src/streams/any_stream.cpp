#include <new>

#include <leat/io/any_stream.hpp>

namespace leat {
namespace {

template <class T>
Task<Result<T>> use_empty_stream() {
  co_return detail::Error(Errc::closed, "use a stream that is empty or was moved from");
}

}  // namespace

Task<Result<Buffer>> detail::ErasedStream::receive() {
  Block block = take_block();
  if (!block) throw std::bad_alloc();
  const Result<std::size_t> size = co_await read(std::span(block.get(), block_size));
  if (!size) co_return size.failure();
  co_return Buffer(std::move(block), *size);
}

detail::Fallible<std::size_t> AnyStream::read(MutableBytes room) {
  return detail::Fallible(stream_ ? stream_->read(room) : use_empty_stream<std::size_t>());
}

detail::Fallible<Buffer> AnyStream::receive() {
  return detail::Fallible(stream_ ? stream_->receive() : use_empty_stream<Buffer>());
}

detail::Fallible<> AnyStream::write(Bytes bytes) {
  return detail::Fallible(stream_ ? stream_->write(bytes) : use_empty_stream<void>());
}

void AnyStream::close() noexcept {
  if (stream_) stream_->close();
}

int AnyStream::native_handle() const noexcept {
  return stream_ ? stream_->native_handle() : -1;
}

std::optional<Address> AnyStream::peer_address() const {
  return stream_ ? stream_->peer_address() : std::nullopt;
}

bool AnyStream::is_standard() const noexcept {
  return stream_ && stream_->is_standard();
}

}  // namespace leat
