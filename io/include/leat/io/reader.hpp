#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <leat/io/any_stream.hpp>
#include <leat/io/bytes.hpp>
#include <leat/io/stream.hpp>
#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/detail/maybe.hpp>

namespace leat {

namespace detail {
/// What a call of a `Reader` waits for.
enum class ReadUnit : unsigned char { line, frame, bytes, some, more };
}  // namespace detail

struct ReaderOptions {
  /// The longest line, without its ending.
  std::size_t max_line = std::size_t{4} << 20;
  /// The longest frame, without its length.
  std::size_t max_frame = std::size_t{16} << 20;
};

/// Cuts a stream into lines, frames and pieces of known size, for one task at a time. What is
/// buffered already is given without a system call or a coroutine frame.
///
/// Cancellation, and failure, for all its operations: nothing is consumed but a line that is too
/// long. Input that has arrived stays in the reader for the next call.
///
/// Where a listener's `shutdown` has cut the input off, `read` and `read_exactly` fail with
/// `Errc::cut_off`. The other calls report the end, and the stream's `cut_off()` tells that from
/// the peer's own. A reader belongs to one loop at a time. A second task that reads while one waits
/// fails with `Errc::misuse`.
class Reader {
  using Unit = detail::ReadUnit;

  template <Unit unit, class Take>
  class Get;
  struct TakeLine;

 public:
  /// Borrows an lvalue, and owns an rvalue.
  template <ReadableStream S>
  explicit Reader(S&& stream, const ReaderOptions& options = {})
      : stream_(std::forward<S>(stream)), options_(options) {}

  /// Takes the buffered input along. Reading from `other` then fails with `Errc::closed`.
  Reader(Reader&& other) noexcept { *this = std::move(other); }
  Reader& operator=(Reader&& other) noexcept;
  ~Reader() = default;

  /// Gives the next line without its LF or CRLF, as a `std::optional<std::string>` that is empty at
  /// the end. A last line with no ending counts, unless a listener's `shutdown` cut it off: that is
  /// only the start of a line, and stays `buffered()`. A UTF-8 byte order mark at the very start of
  /// the stream is dropped. A line past `max_line` fails with `Errc::too_large`, and is skipped.
  auto read_line() [[clang::lifetimebound]];

  /// Gives the next frame of `Writer::write_frame` (a big-endian length of four bytes, then that
  /// many), as a `std::optional<std::string>` that is empty at the end. Fails with
  /// `Errc::too_large` past `max_frame`, and with `Errc::truncated` if the stream ends inside one.
  /// The start of one that a listener's `shutdown` cut off is the end, and stays `buffered()`.
  auto read_frame() [[clang::lifetimebound]];

  /// Fills `room`. Fails with `Errc::truncated` if the stream ends first, or with `Errc::cut_off`
  /// if that is a listener's `shutdown`.
  auto read_exactly(MutableBytes room [[clang::lifetimebound]]) [[clang::lifetimebound]];
  /// The same, but gives a `std::string`. `size` has no limit, so check one that comes from a peer.
  auto read_exactly(std::size_t size) [[clang::lifetimebound]];

  /// As for a stream: gives how many bytes were put in `room`, and 0 at the end.
  auto read(MutableBytes room [[clang::lifetimebound]]) [[clang::lifetimebound]];

  /// For parsers that work in place. `fill` waits until more is `buffered()` than now, and gives
  /// false at the end instead. The caller bounds how much it lets pile up.
  auto fill() [[clang::lifetimebound]];
  /// Valid until the next operation starts.
  [[nodiscard]] std::string_view buffered() const noexcept {
    return {buffer_.get() + begin_, end_ - begin_};
  }
  /// Drops the first `size` bytes of `buffered()`, or all if there are fewer.
  void consume(std::size_t size) noexcept;

  /// How many bytes of the stream have been given out or dropped. Add it to where a file was when
  /// the reader was made, and `File::seek` can go on from there later.
  [[nodiscard]] std::uint64_t position() const noexcept { return total_read_ - (end_ - begin_); }

 private:
  /// `take(reader)` gives the result.
  template <Unit unit, class Take>
  Get<unit, Take> get(std::size_t size, Take take) {
    return {*this, size, std::move(take)};
  }

  /// Whether a whole unit, within its limit, is buffered.
  bool has(Unit unit, std::size_t size) noexcept;
  bool has_line() noexcept;
  void scan_for_lf() noexcept;
  Task<Result<>> wait_for(Unit unit, std::size_t size);
  [[nodiscard]] detail::Error check_limit(Unit unit) const;
  [[nodiscard]] detail::Error check_end(Unit unit, std::size_t size) const;
  void make_room();
  void skip_line() noexcept;

  [[nodiscard]] std::string_view line() const noexcept;
  [[nodiscard]] std::size_t frame_size() const noexcept;
  std::optional<std::string> take_line();
  /// For the first line and the last, which have rules of their own.
  std::optional<std::string> take_outer_line();
  std::optional<std::string> take_frame();
  std::string take_string(std::size_t size);
  std::size_t take_into(std::span<char> room) noexcept;

  AnyStream stream_;
  ReaderOptions options_;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  /// How many of the buffered bytes are known to hold no LF.
  std::size_t scanned_ = 0;
  std::uint64_t total_read_ = 0;
  detail::LoopTie tie_;
  bool at_start_ = true;
  bool cut_off_ = false;
  /// Whether the rest of a line that was too long is still to come. Nothing is buffered then.
  bool skipping_ = false;
  bool filled_up_ = false;
  bool waiting_ = false;
};

/// Waits until a unit is buffered or the stream has ended, and takes it only when it is asked for.
template <detail::ReadUnit unit, class Take>
class [[nodiscard("write co_await")]] Reader::Get final
    : public detail::Operation<Get<unit, Take>> {
 public:
  Get(Reader& reader, std::size_t size, Take take)
      : reader_(reader), size_(size), take_(std::move(take)) {}
  /// Operations move only before they start.
  Get(Get&& other) noexcept : Get(other.reader_, other.size_, other.take_) {}
  Get& operator=(Get&&) = delete;
  ~Get() = default;

  [[gnu::always_inline]] bool begin() {
    const bool ready =
        !reader_.waiting_ && (unit == Unit::line ? reader_.has_line() : reader_.has(unit, size_));
    if (!ready) [[unlikely]] {
      return begin_wait();
    }
    return detail::Operation<Get>::begin();
  }
  static bool start() noexcept { return true; }

  [[nodiscard]] bool failed() const noexcept {
    if (!wait_) [[likely]] {
      return false;
    }
    return wait_->failed();
  }
  detail::Error error() noexcept { return wait_->error(); }
  [[gnu::always_inline]] auto value() { return take_(reader_); }

  /// As in the base, where the compiler would leave it as a call for each line.
  [[gnu::always_inline]] auto await_resume() {
    if (failed()) [[unlikely]] {
      error().raise();
    }
    return value();
  }

 private:
  [[gnu::noinline]] bool begin_wait() {
    return wait_.emplace(reader_.wait_for(unit, size_)).begin();
  }

  Reader& reader_;
  std::size_t size_;
  [[no_unique_address]] Take take_;
  detail::Maybe<detail::Fallible<>, detail::Presence::rare> wait_;
};

// These run for every line, and are here so that they can be inlined. The hints keep their
// tests as branches, so that the line's allocation need not wait for them, even with CRLF.

inline std::string_view Reader::line() const noexcept {
  std::string_view text(buffer_.get() + begin_, scanned_);
  if (text.ends_with('\r')) [[unlikely]] {
    text.remove_suffix(1);
  }
  return text;
}

inline void Reader::scan_for_lf() noexcept {
  const std::string_view input = buffered();
  const char* const lf =
      std::char_traits<char>::find(input.data() + scanned_, input.size() - scanned_, '\n');
  if (lf == nullptr) [[unlikely]] {
    scanned_ = input.size();
  } else {
    scanned_ = static_cast<std::size_t>(lf - input.data());
  }
}

inline bool Reader::has_line() noexcept {
  const std::string_view input = buffered();
  if (scanned_ == input.size() || input[scanned_] != '\n') [[unlikely]] {
    scan_for_lf();
    if (scanned_ == input.size()) return false;
  }
  if (scanned_ <= options_.max_line) [[likely]] {
    return true;
  }
  return line().size() <= options_.max_line;
}

[[gnu::always_inline]] inline std::optional<std::string> Reader::take_line() {
  if (at_start_ || scanned_ == end_ - begin_) [[unlikely]] {
    return take_outer_line();
  }
  const std::size_t size = scanned_;
  std::optional<std::string> text(std::in_place, line());
  // A long line counts as several operations. The task then yields before it has made many strings,
  // and whoever takes them frees them while they still fit the allocator's cache.
  detail::spend_budget(static_cast<int>(std::min<std::size_t>(size / 8, detail::full_budget)));
  begin_ += size + 1;
  scanned_ = 0;
  // Now, so that the search overlaps with whatever is done with this line.
  scan_for_lf();
  return text;
}

/// Not a lambda, since C++20 has no portable way to have one inlined.
struct Reader::TakeLine {
  [[gnu::always_inline]] std::optional<std::string> operator()(Reader& reader) const {
    return reader.take_line();
  }
};

inline auto Reader::read_line() {
  return get<Unit::line>(0, TakeLine());
}

inline auto Reader::read_frame() {
  return get<Unit::frame>(0, [](Reader& self) { return self.take_frame(); });
}

inline auto Reader::read_exactly(MutableBytes room) {
  return get<Unit::bytes>(room.size(), [room](Reader& self) { self.take_into(room); });
}

inline auto Reader::read_exactly(std::size_t size) {
  return get<Unit::bytes>(size, [size](Reader& self) { return self.take_string(size); });
}

inline auto Reader::read(MutableBytes room) {
  return get<Unit::some>(0, [room](Reader& self) { return self.take_into(room); });
}

inline auto Reader::fill() {
  const std::size_t before = buffered().size();
  return get<Unit::more>(before,
                         [before](Reader& self) { return self.buffered().size() > before; });
}

}  // namespace leat
