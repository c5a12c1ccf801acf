#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "text.hpp"

namespace leat::http::detail::http2 {

/// A block of headers to send. It borrows the text, which nghttp2 copies when it is given the
/// block.
class Fields {
 public:
  void clear() noexcept { list_.clear(); }

  void add(std::string_view name, std::string_view value) {
    list_.push_back(
        {bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }

  /// Leaves out those that HTTP/2 forbids, for which a peer would refuse the whole message.
  void add(const Headers& headers) {
    for (const Header header : headers) {
      if (!is_forbidden(header.name)) add(header.name, header.value);
    }
  }

  [[nodiscard]] const nghttp2_nv* data() const noexcept { return list_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return list_.size(); }

 private:
  static std::uint8_t* bytes_of(std::string_view text) noexcept {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  }

  static bool is_forbidden(std::string_view name) noexcept {
    const auto is = [&](std::string_view other) { return equal_ignoring_case(name, other); };
    return is("Keep-Alive") || is("Proxy-Connection") || is("TE") || is("Upgrade");
  }

  std::vector<nghttp2_nv> list_;
};

}  // namespace leat::http::detail::http2
