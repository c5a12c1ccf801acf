#include <leat/tls/stream.hpp>

#include "session.hpp"

namespace leat::tls {

using detail::Fallible;
using detail::tls::Session;

Stream& Stream::operator=(Stream&& other) noexcept {
  Stream taken(std::move(other));
  std::swap(session_, taken.session_);
  return *this;
}

Stream::~Stream() {
  if (session_) session_->leave();
}

Fallible<std::size_t> Stream::read(MutableBytes room) {
  return Fallible(Session::read(session_, room));
}

Fallible<Buffer> Stream::receive() {
  return Fallible(Session::receive(session_));
}

Fallible<> Stream::write(Bytes bytes) {
  return Fallible(Session::write(session_, bytes));
}

Fallible<> Stream::shutdown_write() {
  return Fallible(Session::shutdown_write(session_));
}

Task<> Stream::close() {
  return Session::close(session_);
}

void Stream::abort() noexcept {
  if (session_) session_->abort();
}

bool Stream::cut_off() const noexcept {
  return session_ && session_->cut_off();
}

int Stream::native_handle() const noexcept {
  return session_ ? session_->native_handle() : -1;
}

std::optional<Address> Stream::peer_address() const {
  return session().peer_address();
}

Version Stream::version() const {
  return SSL_version(session().native()) == TLS1_2_VERSION ? Version::tls1_2 : Version::tls1_3;
}

std::string_view Stream::cipher() const {
  return SSL_CIPHER_standard_name(SSL_get_current_cipher(session().native()));
}

std::string Stream::alpn() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(session().native(), &name, &size);
  return {name, name + size};
}

std::string Stream::server_name() const {
  const char* name = SSL_get_servername(session().native(), TLSEXT_NAMETYPE_host_name);
  return name != nullptr ? name : "";
}

std::string Stream::peer_subject() const {
  const detail::tls::ErrorScope errors;
  const X509* certificate = SSL_get0_peer_certificate(session().native());
  return certificate != nullptr ? detail::tls::text_of(X509_get_subject_name(certificate)) : "";
}

std::vector<std::string> Stream::peer_names() const {
  const detail::tls::ErrorScope errors;
  const X509* certificate = SSL_get0_peer_certificate(session().native());
  if (certificate == nullptr) return {};
  return detail::tls::names_in(certificate);
}

const Session& Stream::session() const {
  if (!session_) detail::tls::not_open().raise();
  return *session_;
}

}  // namespace leat::tls
