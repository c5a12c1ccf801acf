#include "engine.hpp"

#include <algorithm>

namespace leat::detail::tls {
namespace {

constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;
/// The most that one of the ciphers in use adds to a record.
constexpr std::size_t record_overhead = 32;

Engine& engine_of(BIO* bio) noexcept {
  return *static_cast<Engine*>(BIO_get_data(bio));
}

long on_control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) noexcept {
  return command == BIO_CTRL_FLUSH ? 1 : 0;
}

}  // namespace

Engine::Engine(std::shared_ptr<const Context> context) : context_(std::move(context)) {
  const ErrorScope errors;
  ssl_ = context_->make_connection();
  SSL* ssl = ssl_.get();
  BIO* bio = made(BIO_new(bio_method())).release();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl, bio, bio);
  SSL_set_verify(ssl, SSL_get_verify_mode(ssl), on_verify);
  if (SSL_is_server(ssl) == 1) {
    SSL_set_accept_state(ssl);
  } else {
    SSL_set_connect_state(ssl);
  }
}

bool Engine::expect_host(std::string host) {
  const ErrorScope errors;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.ends_with('.')) host.pop_back();
  // OpenSSL takes an empty name for no check at all, and a leading dot for any subdomain.
  if (host.empty() || host.starts_with('.')) return false;
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  if (std::any_of(host.begin(), host.end(), is_blank)) return false;

  // An address is not sent as a name, and its zone is no part of a certificate.
  X509_VERIFY_PARAM* check = SSL_get0_param(ssl_.get());
  if (X509_VERIFY_PARAM_set1_ip_asc(check, host.substr(0, host.find('%')).c_str()) == 1)
    return true;
  if (host.find_first_of(":/") != std::string::npos) return false;
  // RFC 9525: the subject's common name is free text, and names no host.
  X509_VERIFY_PARAM_set_hostflags(
      check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return X509_VERIFY_PARAM_set1_host(check, host.data(), host.size()) == 1 &&
         SSL_set_tlsext_host_name(ssl_.get(), host.c_str()) == 1;
}

void Engine::offer_alpn(const std::vector<std::string>& names) {
  const ErrorScope errors;
  const std::vector<unsigned char> wire = encode_alpn(names);
  require(SSL_set_alpn_protos(ssl_.get(), wire.data(), static_cast<unsigned>(wire.size())) == 0);
}

void Engine::feed(Buffer input) noexcept {
  input_ = std::move(input);
  input_used_ = 0;
}

bool Engine::has_input() const noexcept {
  // OpenSSL does not read ahead, so it holds one whole record at most.
  return !peer_has_ended_ && !fault_ && (!input_.empty() || SSL_pending(ssl_.get()) > 0);
}

bool Engine::advance_handshake() {
  const ErrorScope errors;
  if (const int result = SSL_do_handshake(ssl_.get()); result != 1) {
    note_stop(result);
    return false;
  }
  // Otherwise they are kept until the first read and the first write.
  if (SSL_has_pending(ssl_.get()) == 0) SSL_free_buffers(ssl_.get());
  return true;
}

std::size_t Engine::decrypt(std::span<char> room) {
  const ErrorScope errors;
  std::size_t total = 0;
  while (total < room.size() && has_input()) {
    std::size_t size = 0;
    const int result = SSL_read_ex(ssl_.get(), room.data() + total, room.size() - total, &size);
    if (result == 1) {
      total += size;
    } else {
      note_stop(result);
    }
  }
  return total;
}

void Engine::encrypt(std::span<const char> bytes) {
  if (fault_) return;
  const ErrorScope errors;
  const std::size_t records = bytes.size() / record_size + 1;
  output_.reserve(output_.size() + bytes.size() + records * record_overhead);
  std::size_t size = 0;
  if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size) != 1) {
    fault_ = fault_of_connection();
  }
}

void Engine::end_output() {
  if (fault_) return;
  const ErrorScope errors;
  if (SSL_shutdown(ssl_.get()) < 0) fault_ = fault_of_connection();
}

void Engine::note_stop(int result) {
  const int stop = SSL_get_error(ssl_.get(), result);
  if (stop == SSL_ERROR_WANT_READ) return;
  if (stop == SSL_ERROR_ZERO_RETURN) {
    peer_has_ended_ = true;
  } else if (!fault_) {
    fault_ = fault_of_connection();
  }
  input_ = {};
}

const BIO_METHOD* Engine::bio_method() {
  // It is never freed, since a connection may outlive any static object.
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* fresh = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "leat");
    if (fresh == nullptr) throw std::bad_alloc();
    BIO_meth_set_read_ex(fresh, on_read);
    BIO_meth_set_write_ex(fresh, on_write);
    BIO_meth_set_ctrl(fresh, on_control);
    return fresh;
  }();
  return method;
}

int Engine::on_read(BIO* bio, char* room, std::size_t size, std::size_t* done) noexcept {
  Engine& self = engine_of(bio);
  BIO_clear_retry_flags(bio);
  if (self.input_.empty()) {
    BIO_set_retry_read(bio);
    return 0;
  }
  *done = self.input_.view().copy(room, size, self.input_used_);
  self.input_used_ += *done;
  if (self.input_used_ == self.input_.size()) self.input_ = {};
  return 1;
}

int Engine::on_write(BIO* bio, const char* bytes, std::size_t size, std::size_t* done) noexcept {
  BIO_clear_retry_flags(bio);
  try {
    engine_of(bio).output_.append(bytes, size);
  } catch (const std::bad_alloc&) {
    return 0;
  }
  *done = size;
  return 1;
}

int Engine::on_verify(int is_good, X509_STORE_CTX* check) noexcept {
  if (is_good == 1) return 1;
  const auto* ssl =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx()));
  try {
    engine_of(SSL_get_rbio(ssl)).fault_ = fault_of_certificate(check);
  } catch (const std::bad_alloc&) {
    // The handshake still fails, with OpenSSL's vaguer reason.
  }
  return 0;
}

}  // namespace leat::detail::tls
