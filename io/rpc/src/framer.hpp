#pragma once

// MessagePack has no length in front of a message, and msgpack-cxx allocates for as many elements
// as an array claims to have. So a message is measured here first, and decoded only once all of it
// has arrived.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <leat/rpc/options.hpp>

namespace leat::detail::rpc {

class Framer {
 public:
  explicit Framer(const leat::rpc::Options& limits) noexcept : limits_(limits) {}

  /// The size of the value that `input` starts with, or 0 if more of it must arrive. The next call
  /// then needs the same input with more behind it, and goes on from where this one stopped.
  /// Fails with `Errc::too_large` as soon as a header promises more than a limit allows, and with
  /// `Errc::malformed`.
  std::size_t measure(std::string_view input);

 private:
  void check_limits() const;

  leat::rpc::Options limits_;
  /// Where the next header is, which may be past the input so far.
  std::uint64_t offset_ = 0;
  /// Values that have been promised, and those of them whose header has not been read.
  std::uint64_t promised_ = 1;
  std::uint64_t owed_ = 1;
  /// For each array or map that is open, what `owed_` will be when it has ended.
  std::vector<std::uint64_t> open_;
};

}  // namespace leat::detail::rpc
