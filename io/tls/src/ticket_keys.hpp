#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <optional>

#include <leat/runtime/clock.hpp>

#include "openssl.hpp"

namespace leat::detail::tls {

/// The keys that seal a server's session tickets. Each seals for an hour and opens for two more, so
/// that one which leaks lays open little of the past. Safe from any thread.
class TicketKeys {
 public:
  /// Makes `context` use these keys, which must outlive it.
  void install(SSL_CTX* context);

 private:
  static constexpr std::chrono::hours sealing_time{1};
  static constexpr std::chrono::hours ticket_lifetime{2};

  struct Key {
    std::array<unsigned char, 16> name;
    std::array<unsigned char, 32> for_cipher;
    std::array<unsigned char, 32> for_mac;
    TimePoint made;
  };

  /// Empty if OpenSSL has no random bytes to give.
  std::optional<Key> current();
  std::optional<Key> find(const unsigned char* name);
  /// Needs the mutex.
  void forget_old_keys() noexcept;

  static int on_ticket(SSL* ssl, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher,
                       EVP_MAC_CTX* mac, int seals) noexcept;

  std::mutex mutex_;
  /// The newest is first.
  std::array<std::optional<Key>, 3> keys_;
};

}  // namespace leat::detail::tls
