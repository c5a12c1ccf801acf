#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <leat/io/buffer.hpp>

#include "context.hpp"
#include "fault.hpp"

namespace leat::detail::tls {

/// One TLS connection with no I/O: it is fed the peer's bytes, and gathers bytes for the peer.
/// No call waits, so a cancellation never finds OpenSSL in the middle of one.
class Engine {
 public:
  explicit Engine(std::shared_ptr<const Context> context);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Makes a client ask for `host`, and check that the certificate covers it. False if that is
  /// neither a name nor an IP address.
  [[nodiscard]] bool expect_host(std::string host);
  /// Makes a client offer those protocols in place of the context's.
  void offer_alpn(const std::vector<std::string>& names);

  /// Only when there is no input left.
  void feed(Buffer input) noexcept;
  [[nodiscard]] bool has_input() const noexcept;
  [[nodiscard]] std::size_t output_size() const noexcept { return output_.size(); }
  std::string take_output() noexcept { return std::exchange(output_, {}); }

  /// Takes the handshake as far as the input goes. True when it is done.
  bool advance_handshake();
  /// Whether a part of a session ticket, or of another late message of the handshake, has arrived.
  /// Nothing can be encrypted until `advance_handshake` or `decrypt` has had the rest.
  [[nodiscard]] bool is_mid_message() const noexcept { return SSL_in_init(ssl_.get()) == 1; }
  /// Gives how many bytes were put in `room`. If that is none, there is no input left.
  std::size_t decrypt(std::span<char> room);
  void encrypt(std::span<const char> bytes);
  /// Adds the close_notify alert to the output.
  void end_output();

  /// Whether the peer's close_notify has been decrypted.
  [[nodiscard]] bool peer_has_ended() const noexcept { return peer_has_ended_; }
  /// Once this is set nothing more is encrypted or decrypted, and the output may end in an alert.
  [[nodiscard]] const Fault& fault() const noexcept { return fault_; }

  [[nodiscard]] const SSL* native() const noexcept { return ssl_.get(); }
  [[nodiscard]] const leat::tls::Limits& limits() const noexcept { return context_->limits; }

 private:
  /// Finds out why a call to OpenSSL did not succeed.
  void note_stop(int result);

  static const BIO_METHOD* bio_method();
  static int on_read(BIO* bio, char* room, std::size_t size, std::size_t* done) noexcept;
  static int on_write(BIO* bio, const char* bytes, std::size_t size, std::size_t* done) noexcept;
  static int on_verify(int is_good, X509_STORE_CTX* check) noexcept;

  std::shared_ptr<const Context> context_;
  Owned<SSL> ssl_;
  /// Let go of as soon as it is used up.
  Buffer input_;
  std::size_t input_used_ = 0;
  std::string output_;
  Fault fault_;
  bool peer_has_ended_ = false;
};

}  // namespace leat::detail::tls
