#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/socket.hpp>

namespace leat {

/// What `UdpSocket::receive_from` gives.
struct Datagram {
  /// How many bytes were stored. Zero is an empty datagram, not an end.
  std::size_t size = 0;
  /// Its sender.
  Address from{};
  /// True if it was longer than the room for it. The rest is gone.
  bool truncated = false;
  /// The address of this machine that it came to, with port 0.
  Address to{};
};

struct UdpOptions {
  /// Makes "[::]" take only IPv6, so that another socket can have "0.0.0.0" on the same port.
  bool v6_only = false;
};

namespace detail {

/// Room for the control messages that give a datagram's local address.
struct alignas(cmsghdr) ControlMessages {
  std::array<char, CMSG_SPACE(sizeof(in_pktinfo)) + CMSG_SPACE(sizeof(in6_pktinfo))> bytes{};
};

class [[nodiscard("write co_await")]] SendDatagram final : public IoOperation<SendDatagram> {
 public:
  SendDatagram(Descriptor* target, Bytes bytes, std::optional<Address> to,
               std::optional<Address> from = std::nullopt) noexcept
      : IoOperation(target, Action::send_message),
        piece_{const_cast<char*>(bytes.data()), bytes.size()},
        to_(to),
        from_(from) {}

  bool start() noexcept;

 private:
  iovec piece_;
  std::optional<Address> to_;
  std::optional<Address> from_;
  ControlMessages control_;
  msghdr message_{};
};

class [[nodiscard("write co_await")]] ReceiveDatagram final : public IoOperation<ReceiveDatagram> {
 public:
  ReceiveDatagram(Descriptor* target, MutableBytes room) noexcept
      : IoOperation(target, Action::receive_message), piece_{room.data(), room.size()} {}

  bool start() noexcept;
  [[nodiscard]] Datagram value() const noexcept;

 private:
  iovec piece_;
  sockaddr_in6 from_{};
  ControlMessages control_;
  msghdr message_{};
};

}  // namespace detail

/// A UDP socket, for IPv4 or IPv6. It belongs to one loop at a time, and has the options of
/// socket.hpp.
///
/// Cancellation, for all its operations: a datagram is moved whole or not at all.
class UdpSocket : public detail::Socket<detail::Resource> {
 public:
  /// Needs no loop. Port 0 picks a free port, and "[::]" takes IPv4 too. Fails with the kernel's
  /// error.
  static UdpSocket bind(const Address& address, const UdpOptions& options = {});
  static UdpSocket bind(std::string_view address, const UdpOptions& options = {}) {
    return bind(Address(address), options);
  }

  /// Takes over a socket, without changing whether it blocks.
  static UdpSocket adopt(int fd);

  /// Chooses the peer for `send`, and takes datagrams from nobody else.
  void connect(const Address& peer);

  /// What it is bound to, with the port that was picked.
  [[nodiscard]] Address address() const;

  /// Sends `bytes` as one datagram, waiting while the socket has no room.
  detail::SendDatagram send_to(Bytes bytes [[clang::lifetimebound]], const Address& to)
      [[clang::lifetimebound]] {
    return {descriptor(), bytes, to};
  }
  /// The same, to the peer of `connect`.
  detail::SendDatagram send(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return {descriptor(), bytes, std::nullopt};
  }
  /// The same, to the sender of `request` and from the address that it asked. On a socket that is
  /// bound to every address, `send_to` may answer from another, which the sender would ignore.
  detail::SendDatagram reply(Bytes bytes [[clang::lifetimebound]], const Datagram& request)
      [[clang::lifetimebound]] {
    return {descriptor(), bytes, request.from, request.to};
  }

  /// Waits for a datagram, puts it in `room`, and gives a `Datagram`.
  detail::ReceiveDatagram receive_from(MutableBytes room [[clang::lifetimebound]])
      [[clang::lifetimebound]] {
    return {descriptor(), room};
  }

 private:
  explicit UdpSocket(detail::Handle handle) noexcept;
};

}  // namespace leat
