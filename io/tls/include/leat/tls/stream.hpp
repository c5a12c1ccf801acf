#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <leat/io/address.hpp>
#include <leat/io/buffer.hpp>
#include <leat/io/bytes.hpp>
#include <leat/runtime/detail/fallible.hpp>
#include <leat/tls/options.hpp>

namespace leat::detail::tls {
class Session;
}  // namespace leat::detail::tls

namespace leat::tls {

/// A connection whose handshake is done, from a `Client` or a `Server`. It is a `leat::Stream`.
/// One task may read while another writes. Reads take turns in the order in which they were
/// started, and so do writes. It belongs to one loop at a time, and may move while it is idle.
class Stream {
 public:
  /// One that is closed.
  Stream() = default;
  Stream(Stream&&) = default;
  /// Ends the connection that this held, as the destructor does.
  Stream& operator=(Stream&& other) noexcept;

  /// Tells the peer of the end, without waiting, as a `leat::Writer` sends its last bytes. If a
  /// cancellation or an exception is unwinding the task, the peer is not told, and so sees a drop.
  /// With operations still waiting, it is `abort`.
  ~Stream();

  /// Waits for at least one byte, and gives how many were put in `room`: 0 once the peer has ended
  /// the stream. Fails with `leat::Errc::truncated` if the connection ends without that, and with
  /// `leat::Errc::cut_off` if a listener's `shutdown` has ended it.
  /// Cancellation: the bytes are either delivered or still in the stream.
  detail::Fallible<std::size_t> read(MutableBytes room [[clang::lifetimebound]]);

  /// Like `read`, but gives a `Buffer`, which is empty at the end. It holds none while it waits.
  detail::Fallible<Buffer> receive();

  /// Writes all of `bytes`. Writes from several tasks never interleave.
  /// Cancellation: a prefix may have been written. Later writes then fail with
  /// `leat::Errc::closed`, and the peer is never given a clean end.
  detail::Fallible<> write(Bytes bytes [[clang::lifetimebound]]);

  /// Gives the peer the end of the stream, after what has been written. Reading goes on. Fails with
  /// `leat::Errc::timed_out` after `Limits::close_time`. Cancellation: as for `write`.
  detail::Fallible<> shutdown_write();

  /// Gives the peer the end of the stream, discards input until the peer ends too, and closes the
  /// stream beneath, even a borrowed one. It takes `Limits::close_time` at most, and a peer that is
  /// silent or gone is no failure. Cancellation: it is `abort`.
  Task<> close();

  /// Closes the stream beneath now, even a borrowed one, so the peer sees a drop. Operations that
  /// wait, and later ones, fail with `leat::Errc::closed`.
  void abort() noexcept;

  /// True once a read has found that a listener's `shutdown` ended the input before the peer did.
  [[nodiscard]] bool cut_off() const noexcept;
  /// The descriptor of the stream beneath, or -1.
  [[nodiscard]] int native_handle() const noexcept;

  // These fail with `leat::Errc::closed` on a stream that was moved from.

  /// That of the stream beneath, if it has one.
  [[nodiscard]] std::optional<Address> peer_address() const;
  /// The version that was agreed on.
  [[nodiscard]] Version version() const;
  /// The cipher suite's standard name, such as "TLS_AES_256_GCM_SHA384".
  [[nodiscard]] std::string_view cipher() const;
  /// The application protocol that was agreed on. Empty if there is none.
  [[nodiscard]] std::string alpn() const;
  /// The name that the client asked for. Empty if it gave none, as for an IP address.
  [[nodiscard]] std::string server_name() const;
  /// The subject of the peer's verified certificate, as in "CN=alice,O=Example". Empty for a client
  /// that showed none.
  [[nodiscard]] std::string peer_subject() const;
  /// The host names, IP addresses, URIs and email addresses in that certificate.
  [[nodiscard]] std::vector<std::string> peer_names() const;

 private:
  friend detail::tls::Session;

  explicit Stream(std::shared_ptr<detail::tls::Session> session) noexcept
      : session_(std::move(session)) {}

  [[nodiscard]] const detail::tls::Session& session() const;

  /// Shared with the operations that are under way.
  std::shared_ptr<detail::tls::Session> session_;
};

}  // namespace leat::tls
