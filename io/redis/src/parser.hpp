#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "names.hpp"

struct redisReader;    // NOLINT(readability-identifier-naming)
struct redisReadTask;  // NOLINT(readability-identifier-naming)

namespace leat::detail::redis {

/// Turns bytes into replies, within limits. hiredis reads the protocol, and calls back here to
/// build each value in place. After a failure it is of no more use.
class Parser {
 public:
  explicit Parser(std::size_t max_reply);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() = default;

  void feed(std::span<const char> bytes) noexcept;

  /// The next whole reply, which the caller may move from. Null if there is none, or on a failure.
  Reply* next();
  [[nodiscard]] const Error& failure() const noexcept { return failure_; }

 private:
  template <class Fill>
  static void* build(const redisReadTask* task, Fill fill) noexcept;
  static redisReader* make_reader() noexcept;

  void add_text(Reply& value, int type, std::string_view text);
  void add_array(Reply& value, const redisReadTask& task, std::size_t size);
  void charge(std::size_t count, std::size_t size_of_each);
  void check_unfinished();
  [[nodiscard]] Error reader_failure() const;
  [[nodiscard]] Error too_large() const;

  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  std::size_t max_reply_;
  /// What the reply that is being read may still take.
  std::size_t allowance_ = 0;
  Reply reply_;
  Error failure_;
};

}  // namespace leat::detail::redis
