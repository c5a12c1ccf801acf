#pragma once

#include <string_view>
#include <vector>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::http::detail {

using Received = Result<Timed<Buffer>>;

/// The bytes that have arrived and are not used yet. They stay in the buffer that they came in,
/// unless a part of a message has to wait there for its rest.
class Input {
 public:
  enum class Arrival { bytes, end, late };

  explicit Input(AnyStream& stream) noexcept : stream_(stream) {}

  [[nodiscard]] std::string_view pending() const noexcept { return pending_; }
  void consume(std::size_t size) noexcept { pending_.remove_prefix(size); }

  /// Waits for more, as in `input.add(co_await input.receive(limit))`. The two halves are apart so
  /// that an idle connection needs no frame for them. Views of the input end here.
  Task<Received> receive(Deadline& limit);
  Arrival add(Received&& received);

  /// Between these two, views of what was consumed before the first stay valid.
  void hold_head() noexcept { holds_head_ = true; }
  void release_head() noexcept;

 private:
  /// The bytes are in one of these.
  struct Storage {
    Buffer buffer;
    std::vector<char> copy;
  };

  void keep_only_pending();

  AnyStream& stream_;
  std::string_view pending_;
  Storage storage_;
  Storage head_;
  bool holds_head_ = false;
};

}  // namespace leat::http::detail
