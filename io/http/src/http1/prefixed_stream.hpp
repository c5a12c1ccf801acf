#pragma once

#include <new>
#include <string>

#include <leat/io/any_stream.hpp>

namespace leat::http::detail::http1 {

/// A stream whose first bytes were read already, by the protocol that had it before.
class PrefixedStream {
 public:
  PrefixedStream(std::string prefix, AnyStream rest) noexcept
      : prefix_(std::move(prefix)), rest_(std::move(rest)) {}

  leat::detail::Fallible<std::size_t> read(MutableBytes room) {
    return prefix_.empty() ? rest_.read(room) : leat::detail::Fallible(read_prefix(room));
  }
  leat::detail::Fallible<Buffer> receive() {
    return prefix_.empty() ? rest_.receive() : leat::detail::Fallible(receive_prefix());
  }
  leat::detail::Fallible<> write(Bytes bytes) { return rest_.write(bytes); }

  void close() noexcept {
    prefix_.clear();
    rest_.close();
  }
  [[nodiscard]] int native_handle() const noexcept { return rest_.native_handle(); }
  [[nodiscard]] std::optional<Address> peer_address() const { return rest_.peer_address(); }

 private:
  std::size_t take_prefix(std::span<char> room) noexcept {
    const std::size_t size = prefix_.copy(room.data(), room.size(), taken_);
    taken_ += size;
    if (taken_ == prefix_.size()) std::string().swap(prefix_);
    return size;
  }

  Task<Result<std::size_t>> read_prefix(std::span<char> room) { co_return take_prefix(room); }

  Task<Result<Buffer>> receive_prefix() {
    leat::detail::Block block = leat::detail::take_block();
    if (!block) throw std::bad_alloc();
    const std::size_t size = take_prefix({block.get(), leat::detail::block_size});
    co_return Buffer(std::move(block), size);
  }

  std::string prefix_;
  std::size_t taken_ = 0;
  AnyStream rest_;
};

}  // namespace leat::http::detail::http1
