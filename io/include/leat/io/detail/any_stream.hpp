#pragma once

// `Reader` and `Writer` reach their stream through these, so that they are ordinary classes.
// `S` is a reference for a stream that is borrowed.

#include <cstddef>
#include <span>
#include <utility>

#include <leat/io/detail/stream_extras.hpp>
#include <leat/runtime/attempt.hpp>

namespace leat::detail {

class Source {
 public:
  virtual ~Source() = default;
  virtual Task<Result<std::size_t>> read(std::span<char> room) = 0;
  [[nodiscard]] virtual bool cut_off() const = 0;
};

template <class S>
class SourceOf final : public Source {
 public:
  explicit SourceOf(S&& stream) : stream_(std::forward<S>(stream)) {}

  Task<Result<std::size_t>> read(std::span<char> room) override {
    co_return co_await attempt(stream_.read(room));
  }

  [[nodiscard]] bool cut_off() const override { return is_cut_off(stream_); }

 private:
  S stream_;
};

class Sink {
 public:
  virtual ~Sink() = default;
  virtual Task<Result<>> write(std::span<const char> bytes) = 0;
  [[nodiscard]] virtual bool is_standard() const = 0;
};

template <class S>
class SinkOf final : public Sink {
 public:
  explicit SinkOf(S&& stream) : stream_(std::forward<S>(stream)) {}

  Task<Result<>> write(std::span<const char> bytes) override {
    co_return co_await attempt(stream_.write(bytes));
  }

  [[nodiscard]] bool is_standard() const override { return is_standard_stream(stream_); }

 private:
  S stream_;
};

}  // namespace leat::detail
