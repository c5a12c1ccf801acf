#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <leat/io/detail/any_stream.hpp>
#include <leat/io/stream.hpp>

namespace leat::detail::redis {

/// A stream of any type, which it owns.
class Link {
 public:
  virtual ~Link() = default;
  virtual Source& source() noexcept = 0;
  virtual Sink& sink() noexcept = 0;
};

template <Stream S>
class LinkOf final : public Link {
 public:
  explicit LinkOf(S stream) : stream_(std::move(stream)) {}

  Source& source() noexcept override { return source_; }
  Sink& sink() noexcept override { return sink_; }

 private:
  S stream_;
  SourceOf<S&> source_{stream_};
  SinkOf<S&> sink_{stream_};
};

template <class Open>
Task<std::unique_ptr<Link>> open_link(Open& open) {
  auto stream = co_await open();
  co_return std::make_unique<LinkOf<decltype(stream)>>(std::move(stream));
}

}  // namespace leat::detail::redis
