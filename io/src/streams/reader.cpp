#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include <leat/io/reader.hpp>
#include <leat/runtime/detail/on_exit.hpp>

#include "frame.hpp"

namespace leat {
namespace {

/// The buffer starts small, and doubles while reads fill it, up to `ample`. Past that it grows only
/// for a unit that needs it.
constexpr std::size_t least_capacity = std::size_t{4} * 1024;
constexpr std::size_t ample_capacity = std::size_t{128} * 1024;
/// Each step copies all that there is, and pages that are never touched cost nothing.
constexpr std::size_t large_growth = 4;

/// Windows programs put it at the start of the text that they save as UTF-8.
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// With this much room, a read is worth aligning.
constexpr std::size_t ample_room = std::size_t{8} * 1024;

/// Where in `buffer` the byte at `position` of a file lies as it does in the kernel's cache lines.
/// AMD's Zen 3 copies several times more slowly to a place that is just a few bytes further on.
std::size_t gap_to_align(const char* buffer, std::uint64_t position) noexcept {
  constexpr std::size_t cache_line = 64;
  return (position - reinterpret_cast<std::uintptr_t>(buffer)) % cache_line;
}

}  // namespace

Reader& Reader::operator=(Reader&& other) noexcept {
  stream_ = std::move(other.stream_);
  options_ = other.options_;
  buffer_ = std::move(other.buffer_);
  capacity_ = std::exchange(other.capacity_, 0);
  begin_ = std::exchange(other.begin_, 0);
  end_ = std::exchange(other.end_, 0);
  scanned_ = std::exchange(other.scanned_, 0);
  total_read_ = std::exchange(other.total_read_, 0);
  at_start_ = other.at_start_;
  cut_off_ = other.cut_off_;
  skipping_ = other.skipping_;
  return *this;
}

bool Reader::has(Unit unit, std::size_t size) noexcept {
  const std::string_view input = buffered();
  switch (unit) {
    case Unit::line:
      return has_line();
    case Unit::frame:
      return input.size() >= detail::frame_header_size && frame_size() <= options_.max_frame &&
             input.size() - detail::frame_header_size >= frame_size();
    case Unit::bytes:
      return input.size() >= size;
    default:
      return input.size() > size;
  }
}

Task<Result<>> Reader::wait_for(Unit unit, std::size_t size) {
  tie_.check(waiting_, "a leat::Reader");
  if (waiting_)
    co_return detail::Error(Errc::misuse, "two tasks read from one leat::Reader at once");
  waiting_ = true;
  const detail::OnExit done([this] { waiting_ = false; });
  while (!has(unit, size)) {
    if (detail::Error error = check_limit(unit)) {
      if (unit == Unit::line) skip_line();
      co_return error;
    }
    make_room();
    const std::span<char> room(buffer_.get() + end_, capacity_ - end_);
    const Result<std::size_t> count = co_await attempt(stream_.read(room));
    cut_off_ = count.error() == Errc::cut_off;
    if (cut_off_) co_return check_end(unit, size);
    if (!count) co_return count.failure();
    if (*count == 0) co_return check_end(unit, size);
    end_ += *count;
    total_read_ += *count;
    filled_up_ = *count == room.size();
    if (skipping_) skip_line();
  }
  co_return {};
}

detail::Error Reader::check_limit(Unit unit) const {
  if (unit == Unit::line && line().size() > options_.max_line) {
    return {Errc::too_large,
            fmt::format("read_line: a line is longer than max_line ({} bytes)", options_.max_line)};
  }
  if (unit == Unit::frame && buffered().size() >= detail::frame_header_size &&
      frame_size() > options_.max_frame) {
    return {Errc::too_large, fmt::format("read_frame: a frame of {} bytes is past max_frame ({})",
                                         frame_size(), options_.max_frame)};
  }
  return {};
}

detail::Error Reader::check_end(Unit unit, std::size_t size) const {
  const std::size_t got = buffered().size();
  if (unit == Unit::bytes) {
    return {cut_off_ ? Errc::cut_off : Errc::truncated,
            fmt::format("read_exactly: got {} of {} bytes", got, size)};
  }
  if (unit == Unit::some && cut_off_) return {Errc::cut_off, "read"};
  if (unit == Unit::frame && got > 0 && !cut_off_) {
    return {Errc::truncated, fmt::format("read_frame: got only {} bytes of a frame", got)};
  }
  return {};
}

void Reader::make_room() {
  const std::string_view input = buffered();
  std::size_t wanted = std::max(capacity_, least_capacity);
  if (input.size() == wanted || (filled_up_ && wanted < ample_capacity)) {
    wanted *= wanted < ample_capacity ? 2 : large_growth;
  }
  if (input.empty()) wanted = std::min(wanted, ample_capacity);
  filled_up_ = false;

  const std::uint64_t start = position();
  std::unique_ptr<char[]> former;
  if (wanted != capacity_) {
    former = std::exchange(buffer_, std::make_unique_for_overwrite<char[]>(wanted));
    capacity_ = wanted;
  } else if (begin_ < input.size() && end_ < capacity_) {
    return;
  }
  begin_ = capacity_ - input.size() >= ample_room ? gap_to_align(buffer_.get(), start) : 0;
  end_ = begin_ + input.size();
  std::char_traits<char>::move(buffer_.get() + begin_, input.data(), input.size());
}

void Reader::skip_line() noexcept {
  const std::size_t end = buffered().find('\n');
  skipping_ = end == std::string_view::npos;
  consume(skipping_ ? buffered().size() : end + 1);
}

void Reader::consume(std::size_t size) noexcept {
  size = std::min(size, end_ - begin_);
  if (size > 0) at_start_ = false;
  begin_ += size;
  scanned_ -= std::min(scanned_, size);
}

std::size_t Reader::frame_size() const noexcept {
  return detail::decode_frame_header(buffer_.get() + begin_);
}

std::optional<std::string> Reader::take_outer_line() {
  if (at_start_ && buffered().starts_with(byte_order_mark)) consume(byte_order_mark.size());
  const bool unterminated = scanned_ == end_ - begin_;
  if (unterminated && (begin_ == end_ || cut_off_)) return std::nullopt;
  std::optional<std::string> text(std::in_place, line());
  consume(scanned_ + 1);
  return text;
}

std::optional<std::string> Reader::take_frame() {
  if (!has(Unit::frame, 0)) return std::nullopt;
  std::string frame(buffered().substr(detail::frame_header_size, frame_size()));
  consume(detail::frame_header_size + frame.size());
  return frame;
}

std::string Reader::take_string(std::size_t size) {
  std::string text(buffered().substr(0, size));
  consume(size);
  return text;
}

std::size_t Reader::take_into(std::span<char> room) noexcept {
  const std::size_t count = buffered().copy(room.data(), room.size());
  consume(count);
  return count;
}

}  // namespace leat
