#pragma once

#include <utility>

#include <leat/io/reader.hpp>
#include <leat/io/writer.hpp>

namespace leat::detail::rpc {

/// A stream of any type, as the protocol sees it.
class Link {
 public:
  virtual ~Link() = default;
  virtual Reader& reader() noexcept = 0;
  virtual Writer& writer() noexcept = 0;
};

/// `S` is a reference for a stream that is borrowed.
template <class S>
class LinkOf final : public Link {
 public:
  explicit LinkOf(S&& stream) : stream_(std::forward<S>(stream)) {}

  Reader& reader() noexcept override { return reader_; }
  Writer& writer() noexcept override { return writer_; }

 private:
  S stream_;
  Reader reader_{stream_};
  Writer writer_{stream_};
};

}  // namespace leat::detail::rpc
