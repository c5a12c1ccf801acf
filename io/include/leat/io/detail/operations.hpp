#pragma once

// Each of these holds what its request points to. They take those addresses in `start`, since an
// operation may be moved until then.

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <leat/io/bytes.hpp>
#include <leat/io/detail/request.hpp>

namespace leat::detail {

/// Gives nothing.
class [[nodiscard("write co_await")]] Perform final : public IoOperation<Perform> {
 public:
  Perform(Descriptor* target, Action what, Bytes bytes = {}, std::uint64_t at = 0) noexcept
      : IoOperation(target, what, bytes.data(), bytes.size()) {
    offset = at;
  }
};

/// Gives a count of bytes.
class [[nodiscard("write co_await")]] Read final : public IoOperation<Read> {
 public:
  Read(Descriptor* target, Action what, MutableBytes room, std::uint64_t at = 0) noexcept
      : IoOperation(target, what, room.data(), room.size()) {
    offset = at;
  }

  [[nodiscard]] std::size_t value() const noexcept { return done; }
};

class [[nodiscard("write co_await")]] Receive final : public IoOperation<Receive> {
 public:
  explicit Receive(Descriptor* target) noexcept
      : IoOperation(target, Action::receive, nullptr, block_size) {}

  bool start() noexcept {
    data = &block_;
    return Request::start();
  }

  Buffer value() noexcept { return {std::move(block_), done}; }

 private:
  Block block_;
};

/// What is left of a gathered write.
struct Pieces {
  /// Drops `size` bytes from the front, and aims `message` at as much of the rest as one call
  /// takes.
  void skip(std::size_t size) noexcept;

  std::vector<iovec> all;
  std::size_t first = 0;
  msghdr message{};
};

class [[nodiscard("write co_await")]] WritePieces final : public IoOperation<WritePieces> {
 public:
  WritePieces(Descriptor* target, std::span<const Bytes> pieces);

  bool start() noexcept;

 private:
  Pieces pieces_;
};

struct OpenFile;

class [[nodiscard("write co_await")]] SendFile final : public IoOperation<SendFile> {
 public:
  SendFile(Descriptor* target, int source, std::uint64_t at, std::size_t length);

  bool start() noexcept;

 private:
  /// A descriptor of its own, so that closing the file meanwhile does no harm.
  std::shared_ptr<OpenFile> source_;
};

struct PathArguments;

/// Gives what its system call does.
class [[nodiscard("write co_await")]] PathCall final : public IoOperation<PathCall> {
 public:
  PathCall(Descriptor* folder, Action what, const PathArguments* arguments) noexcept
      : IoOperation(folder, what, arguments) {}

  [[nodiscard]] std::size_t value() const noexcept { return done; }
};

/// Where an accepted connection is put.
struct Accepted {
  sockaddr_in6 peer{};
  socklen_t peer_size = sizeof(peer);
  Handle connection;
};

template <class S>
class [[nodiscard("write co_await")]] Accept final : public IoOperation<Accept<S>> {
 public:
  explicit Accept(Descriptor* target) noexcept : IoOperation<Accept>(target, Action::accept) {}

  bool start() noexcept {
    this->data = &accepted_;
    return Request::start();
  }

  S value() noexcept { return S(std::move(accepted_.connection)); }

 private:
  Accepted accepted_;
};

}  // namespace leat::detail
