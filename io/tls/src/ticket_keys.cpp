#include "ticket_keys.hpp"

#include <algorithm>
#include <span>

#include <openssl/core_names.h>
#include <openssl/rand.h>

namespace leat::detail::tls {
namespace {

// What OpenSSL's callback returns.
constexpr int ticket_failed = -1;
constexpr int no_ticket = 0;
constexpr int ticket_is_good = 1;
constexpr int ticket_is_good_but_renew = 2;

bool fill_randomly(std::span<unsigned char> room) noexcept {
  return RAND_priv_bytes(room.data(), static_cast<int>(room.size())) == 1;
}

}  // namespace

void TicketKeys::install(SSL_CTX* context) {
  if (SSL_CTX_set_app_data(context, this) != 1) throw std::bad_alloc();
  SSL_CTX_set_timeout(context, std::chrono::seconds(ticket_lifetime).count());
  SSL_CTX_set_tlsext_ticket_key_evp_cb(context, on_ticket);
}

std::optional<TicketKeys::Key> TicketKeys::current() {
  const std::lock_guard guard(mutex_);
  forget_old_keys();
  if (const auto& newest = keys_.front(); newest && now() < newest->made + sealing_time) {
    return newest;
  }
  Key key{.name{}, .for_cipher{}, .for_mac{}, .made = now()};
  if (!fill_randomly(key.name) || !fill_randomly(key.for_cipher) || !fill_randomly(key.for_mac)) {
    return std::nullopt;
  }
  std::shift_right(keys_.begin(), keys_.end(), 1);
  return keys_.front() = key;
}

std::optional<TicketKeys::Key> TicketKeys::find(const unsigned char* name) {
  const std::lock_guard guard(mutex_);
  forget_old_keys();
  for (const std::optional<Key>& key : keys_) {
    if (key && std::equal(key->name.begin(), key->name.end(), name)) return key;
  }
  return std::nullopt;
}

void TicketKeys::forget_old_keys() noexcept {
  for (std::optional<Key>& key : keys_) {
    if (!key || now() < key->made + sealing_time + ticket_lifetime) continue;
    OPENSSL_cleanse(&*key, sizeof(Key));
    key.reset();
  }
}

int TicketKeys::on_ticket(SSL* ssl, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher,
                          EVP_MAC_CTX* mac, int seals) noexcept {
  auto& self = *static_cast<TicketKeys*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)));
  const std::optional<Key> key = seals == 1 ? self.current() : self.find(name);
  if (!key) return seals == 1 ? ticket_failed : no_ticket;
  if (seals == 1) {
    std::copy(key->name.begin(), key->name.end(), name);
    if (!fill_randomly({iv, EVP_MAX_IV_LENGTH})) return ticket_failed;
  }

  char digest[] = "SHA256";
  const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                              OSSL_PARAM_construct_end()};
  if (EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), nullptr, key->for_cipher.data(), iv, seals) !=
          1 ||
      EVP_MAC_CTX_set_params(mac, parameters.data()) != 1 ||
      EVP_MAC_init(mac, key->for_mac.data(), key->for_mac.size(), nullptr) != 1) {
    return ticket_failed;
  }
  // A client uses a ticket of TLS 1.3 only once, so it always needs another.
  return seals == 1 ? ticket_is_good : ticket_is_good_but_renew;
}

}  // namespace leat::detail::tls
