#pragma once

// Either side of HTTP/2 by hand, so that a test can stall, flood, or break the rules.

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "talk.hpp"

namespace support {

using Fields = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::uint8_t end_stream = NGHTTP2_FLAG_END_STREAM;

std::string four_bytes(std::uint32_t number);
std::string frame(std::uint8_t type, std::uint8_t flags, std::uint32_t stream,
                  std::string_view payload = {});
/// Without compression. A large block goes on in CONTINUATION frames.
std::string headers_frame(std::uint32_t stream, const Fields& fields,
                          std::uint8_t flags = end_stream);
std::string request_frame(std::uint32_t stream, std::string method, std::string path,
                          std::uint8_t flags = end_stream, const Fields& more = {});
std::string reset_frame(std::uint32_t stream, std::uint32_t code = NGHTTP2_CANCEL);
std::string settings_frame(std::uint16_t id, std::uint32_t value);

struct Frame {
  std::uint8_t type = 0;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;
  /// For HEADERS, decoded to lines.
  std::string payload;

  [[nodiscard]] std::uint32_t number_at(std::size_t offset) const;
};

class RawPeer {
 public:
  explicit RawPeer(leat::MemoryStream& stream);

  /// Each gives its side's preface, followed by `more`.
  leat::Task<> greet_server(std::string more = {});
  leat::Task<> greet_client(std::string more = {});
  /// The other side may have closed.
  leat::Task<> send(std::string bytes);

  /// Skips frames of other types. Fails the test at the end of the stream.
  leat::Task<Frame> next(std::uint8_t type);
  /// The status of the next response.
  leat::Task<int> status();
  /// Reads to the end of the stream, and gives the code of the last GOAWAY.
  leat::Task<std::optional<std::uint32_t>> farewell();
  /// Empty once the connection has ended.
  leat::Task<std::optional<Frame>> next_frame();

 private:
  leat::Task<bool> fill(std::size_t size);
  std::string decode(std::string_view block);

  leat::MemoryStream& stream_;
  std::string input_;
  std::shared_ptr<nghttp2_hd_inflater> inflater_;
};

}  // namespace support
