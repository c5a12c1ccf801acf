#include "frames.hpp"

namespace support {
namespace {

/// HPACK's form of a string.
std::string with_length(std::string_view text) {
  std::string bytes(1, static_cast<char>(std::min<std::size_t>(text.size(), 127)));
  if (text.size() >= 127) {
    std::size_t rest = text.size() - 127;
    for (; rest >= 128; rest /= 128) bytes += static_cast<char>(128 + rest % 128);
    bytes += static_cast<char>(rest);
  }
  return bytes.append(text);
}

}  // namespace

std::string four_bytes(std::uint32_t number) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string frame(std::uint8_t type, std::uint8_t flags, std::uint32_t stream,
                  std::string_view payload) {
  return four_bytes(static_cast<std::uint32_t>(payload.size())).substr(1) +
         static_cast<char>(type) + static_cast<char>(flags) + four_bytes(stream) +
         std::string(payload);
}

std::string headers_frame(std::uint32_t stream, const Fields& fields, std::uint8_t flags) {
  constexpr std::size_t most = 16'384;
  std::string block;
  for (const auto& [name, value] : fields) block += '\0' + with_length(name) + with_length(value);
  std::string frames;
  for (std::size_t at = 0; at < block.size(); at += most) {
    if (at + most >= block.size()) flags |= NGHTTP2_FLAG_END_HEADERS;
    frames += frame(at == 0 ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION, std::exchange(flags, 0),
                    stream, block.substr(at, most));
  }
  return frames;
}

std::string request_frame(std::uint32_t stream, std::string method, std::string path,
                          std::uint8_t flags, const Fields& more) {
  Fields fields{{":method", std::move(method)},
                {":scheme", "http"},
                {":authority", "test"},
                {":path", std::move(path)}};
  fields.insert(fields.end(), more.begin(), more.end());
  return headers_frame(stream, fields, flags);
}

std::string reset_frame(std::uint32_t stream, std::uint32_t code) {
  return frame(NGHTTP2_RST_STREAM, 0, stream, four_bytes(code));
}

std::string settings_frame(std::uint16_t id, std::uint32_t value) {
  return frame(NGHTTP2_SETTINGS, 0, 0, four_bytes(id).substr(2) + four_bytes(value));
}

std::uint32_t Frame::number_at(std::size_t offset) const {
  std::uint32_t number = 0;
  for (const char byte : payload.substr(offset, 4)) {
    number = number << 8 | static_cast<std::uint8_t>(byte);
  }
  return number;
}

RawPeer::RawPeer(leat::MemoryStream& stream) : stream_(stream) {
  nghttp2_hd_inflater* inflater = nullptr;
  REQUIRE(nghttp2_hd_inflate_new(&inflater) == 0);
  inflater_.reset(inflater, nghttp2_hd_inflate_del);
}

leat::Task<> RawPeer::greet_server(std::string more) {
  return send(NGHTTP2_CLIENT_MAGIC + frame(NGHTTP2_SETTINGS, 0, 0) + more);
}

leat::Task<> RawPeer::greet_client(std::string more) {
  co_await fill(NGHTTP2_CLIENT_MAGIC_LEN);
  REQUIRE(input_.starts_with(NGHTTP2_CLIENT_MAGIC));
  input_.erase(0, NGHTTP2_CLIENT_MAGIC_LEN);
  co_await send(frame(NGHTTP2_SETTINGS, 0, 0) + more);
}

leat::Task<> RawPeer::send(std::string bytes) {
  std::ignore = co_await leat::attempt(stream_.write(bytes));
}

leat::Task<bool> RawPeer::fill(std::size_t size) {
  while (input_.size() < size) {
    const auto buffer = co_await leat::attempt(stream_.receive());
    if (!buffer || buffer->empty()) co_return false;
    input_ += buffer->view();
  }
  co_return true;
}

leat::Task<std::optional<Frame>> RawPeer::next_frame() {
  constexpr std::size_t head_size = 9;
  const bool has_head = co_await fill(head_size);
  if (!has_head) co_return std::nullopt;
  const Frame head{.payload = input_.substr(0, head_size)};
  const std::size_t size = head.number_at(0) >> 8;
  const bool is_whole = co_await fill(head_size + size);
  if (!is_whole) co_return std::nullopt;
  Frame got{static_cast<std::uint8_t>(input_[3]), static_cast<std::uint8_t>(input_[4]),
            head.number_at(5), input_.substr(head_size, size)};
  input_.erase(0, head_size + size);
  if (got.type == NGHTTP2_HEADERS) got.payload = decode(got.payload);
  co_return got;
}

std::string RawPeer::decode(std::string_view block) {
  std::string lines;
  for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv field{};
    const auto used = nghttp2_hd_inflate_hd2(inflater_.get(), &field, &flags,
                                             reinterpret_cast<const std::uint8_t*>(block.data()),
                                             block.size(), 1);
    REQUIRE(used >= 0);
    block.remove_prefix(static_cast<std::size_t>(used));
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
    lines.append(field.name, field.name + field.namelen).append(": ");
    lines.append(field.value, field.value + field.valuelen).append("\n");
  }
  nghttp2_hd_inflate_end_headers(inflater_.get());
  return lines;
}

leat::Task<Frame> RawPeer::next(std::uint8_t type) {
  while (true) {
    std::optional<Frame> got = co_await next_frame();
    REQUIRE(got.has_value());
    if (got.value().type == type) co_return std::move(got).value();
  }
}

leat::Task<int> RawPeer::status() {
  const Frame head = co_await next(NGHTTP2_HEADERS);
  co_return std::stoi(head.payload.substr(std::string_view(":status: ").size()));
}

leat::Task<std::optional<std::uint32_t>> RawPeer::farewell() {
  std::optional<std::uint32_t> code;
  while (const std::optional<Frame> got = co_await next_frame()) {
    if (got->type == NGHTTP2_GOAWAY) code = got->number_at(4);
  }
  co_return code;
}

}  // namespace support
