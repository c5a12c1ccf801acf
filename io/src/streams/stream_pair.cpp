#include <algorithm>
#include <cerrno>
#include <deque>
#include <new>

#include <leat/io/stream_pair.hpp>
#include <leat/runtime/detail/wait_list.hpp>

#include "descriptor.hpp"

namespace leat {
namespace detail {

/// One direction of a pair. Every read and write joins a list, and `settle` serves the lists.
class MemoryPipe {
 public:
  /// A read or a write.
  class Transfer final : public Operation<Transfer>, public Waiter {
   public:
    Transfer(MemoryPipe& pipe, std::span<char> room) : pipe_(pipe), room_(room), reads_(true) {}
    Transfer(MemoryPipe& pipe, Bytes bytes) : pipe_(pipe), bytes_(bytes) {}

    bool start() {
      const Guard guard(pipe_.lock_);
      (reads_ ? pipe_.readers_ : pipe_.writers_).park(*this);
      pipe_.settle();
      return false;
    }

    [[nodiscard]] Result<std::size_t> value() const {
      if (!refusal_) return done_;
      return Error(refusal_, reads_ ? "read from a stream pair" : "write to a stream pair");
    }

   private:
    friend MemoryPipe;

    void withdrawn() noexcept override {
      if (done_ > 0) pipe_.write_refusal_ = Errc::closed;
      pipe_.settle();
    }

    MemoryPipe& pipe_;
    std::span<char> room_;
    Bytes bytes_;
    bool reads_ = false;
    std::size_t done_ = 0;
    std::error_code refusal_;
  };

  explicit MemoryPipe(std::size_t capacity) : capacity_(capacity) {}

  /// Writes fail with `refusal` from now on, and reads see the end after what is queued.
  void end_writing(std::error_code refusal) noexcept {
    const Guard guard(lock_);
    ended_ = true;
    write_refusal_ = refusal;
    settle();
  }

  void end_reading() noexcept {
    const Guard guard(lock_);
    read_refusal_ = Errc::closed;
    if (!write_refusal_) write_refusal_ = system_code(EPIPE);
    settle();
  }

 private:
  void settle() noexcept {
    while (serve_writer() || serve_reader()) {
    }
  }

  // These two return whether they got anywhere.
  bool serve_writer() noexcept {
    if (writers_.empty()) return false;
    Transfer& writer = writers_.front();
    writer.refusal_ = write_refusal_;
    const auto rest = writer.bytes_.subspan(writer.done_);
    if (writer.refusal_ || rest.empty()) {
      writers_.wake(writer);
      return true;
    }
    const auto part = rest.first(std::min(rest.size(), capacity_ - queue_.size()));
    try {
      queue_.insert(queue_.end(), part.begin(), part.end());
    } catch (const std::bad_alloc&) {
      writer.refusal_ = system_code(ENOMEM);
      if (writer.done_ > 0) write_refusal_ = Errc::closed;
      writers_.wake(writer);
      return true;
    }
    writer.done_ += part.size();
    return !part.empty();
  }

  bool serve_reader() noexcept {
    if (readers_.empty()) return false;
    Transfer& reader = readers_.front();
    reader.refusal_ = read_refusal_;
    if (!reader.refusal_) {
      if (queue_.empty() && !ended_ && !reader.room_.empty()) return false;
      reader.done_ = std::min(queue_.size(), reader.room_.size());
      const auto end = queue_.begin() + static_cast<std::ptrdiff_t>(reader.done_);
      std::copy(queue_.begin(), end, reader.room_.begin());
      queue_.erase(queue_.begin(), end);
    }
    readers_.wake(reader);
    return true;
  }

  Lock lock_;
  std::size_t capacity_;
  std::deque<char> queue_;
  bool ended_ = false;
  std::error_code read_refusal_;
  std::error_code write_refusal_;
  WaitList<Transfer> readers_{lock_, "bytes from a stream pair"};
  WaitList<Transfer> writers_{lock_, "room in a stream pair"};
};

namespace {

Error no_pipe_error() {
  return {Errc::closed, "use a stream that was moved from"};
}

// Each frame shares the pipe, so that a stream may be destroyed while they wait.

Task<Result<std::size_t>> read_from(std::shared_ptr<MemoryPipe> pipe, std::span<char> room) {
  if (!pipe) co_return no_pipe_error();
  co_return co_await MemoryPipe::Transfer(*pipe, room);
}

Task<Result<Buffer>> receive_from(std::shared_ptr<MemoryPipe> pipe) {
  if (!pipe) co_return no_pipe_error();
  Block block = take_block();
  if (!block) throw std::bad_alloc();
  const auto count = co_await MemoryPipe::Transfer(*pipe, std::span(block.get(), block_size));
  if (!count) co_return count.failure();
  co_return Buffer(std::move(block), *count);
}

Task<Result<>> write_to(std::shared_ptr<MemoryPipe> pipe, Bytes bytes) {
  if (!pipe) co_return no_pipe_error();
  const auto count = co_await MemoryPipe::Transfer(*pipe, bytes);
  co_return count.failure();
}

}  // namespace
}  // namespace detail

MemoryStream& MemoryStream::operator=(MemoryStream&& other) noexcept {
  MemoryStream taken(std::move(other));
  std::swap(in_, taken.in_);
  std::swap(out_, taken.out_);
  return *this;
}

detail::Fallible<std::size_t> MemoryStream::read(MutableBytes room) {
  return detail::Fallible(detail::read_from(in_, room));
}

detail::Fallible<Buffer> MemoryStream::receive() {
  return detail::Fallible(detail::receive_from(in_));
}

detail::Fallible<> MemoryStream::write(Bytes bytes) {
  return detail::Fallible(detail::write_to(out_, bytes));
}

void MemoryStream::shutdown_write() noexcept {
  if (out_) out_->end_writing(detail::system_code(EPIPE));
}

void MemoryStream::close() noexcept {
  if (in_) in_->end_reading();
  if (out_) out_->end_writing(Errc::closed);
}

std::pair<MemoryStream, MemoryStream> stream_pair(std::size_t capacity) {
  if (capacity == 0) detail::fail(Errc::misuse, "stream_pair needs a capacity of at least 1");
  const auto there = std::make_shared<detail::MemoryPipe>(capacity);
  const auto back = std::make_shared<detail::MemoryPipe>(capacity);
  return {MemoryStream(back, there), MemoryStream(there, back)};
}

}  // namespace leat
