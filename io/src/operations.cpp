#include <fcntl.h>

#include <algorithm>
#include <climits>

#include <leat/io/detail/operations.hpp>

#include "descriptor.hpp"

namespace leat::detail {

void Pieces::skip(std::size_t size) noexcept {
  while (first < all.size() && size >= all[first].iov_len) size -= all[first++].iov_len;
  if (first == all.size()) return;
  all[first].iov_base = static_cast<char*>(all[first].iov_base) + size;
  all[first].iov_len -= size;
  message.msg_iov = &all[first];
  message.msg_iovlen = std::min<std::size_t>(all.size() - first, IOV_MAX);
}

WritePieces::WritePieces(Descriptor* target, std::span<const Bytes> pieces)
    : IoOperation(target, Action::write_pieces) {
  pieces_.all.reserve(pieces.size());
  for (const Bytes& piece : pieces) {
    if (piece.empty()) continue;
    pieces_.all.push_back({const_cast<char*>(piece.data()), piece.size()});
    size += piece.size();
  }
}

bool WritePieces::start() noexcept {
  pieces_.skip(0);
  data = &pieces_;
  return Request::start();
}

SendFile::SendFile(Descriptor* target, int source, std::uint64_t at, std::size_t length)
    : IoOperation(target, Action::send_file, nullptr, length) {
  offset = at;
  if (source < 0) fail(Errc::closed, "send a file");
  const int copy = fcntl(source, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) errno_error("send", "a file").raise();
  source_ = own(copy);
}

bool SendFile::start() noexcept {
  data = source_.get();
  return Request::start();
}

}  // namespace leat::detail
