#include "servers.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "support/backend.hpp"
#include "tls/certificates.hpp"

namespace support {
namespace {

/// Holds a free port without listening on it, so that nothing but the server can take it.
class ReservedPort {
 public:
  ReservedPort() {
    const int on = 1;
    REQUIRE(setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0);
    const leat::Address any("127.0.0.1:0");
    REQUIRE(bind(socket_, any.native(), any.native_size()) == 0);
  }
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort() { close(socket_); }

  [[nodiscard]] std::string address() const {
    sockaddr native{};
    socklen_t size = sizeof(native);
    REQUIRE(getsockname(socket_, &native, &size) == 0);
    return leat::Address(native).to_string();
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

leat::Task<> await_listener(std::string address) {
  while (true) {
    const auto stream = co_await leat::attempt(leat::TcpStream::connect(address));
    if (stream) co_return;
    co_await leat::sleep(5ms);
  }
}

/// Runs `use` once both addresses are served, which must not end before it does.
template <class Servers>
leat::Task<> use_while(Servers servers, const ReservedPort& plain, const ReservedPort& secure,
                       const SiteUser& use) {
  const auto when_ready = [&]() -> leat::Task<> {
    co_await await_listener(plain.address());
    co_await await_listener(secure.address());
    co_await use("http://" + plain.address(), "https://" + secure.address());
  };
  const auto ends = co_await leat::when_any(std::move(servers), when_ready);
  CHECK(std::get<1>(ends).has_value());
}

std::string fixture_folder() {
  return std::filesystem::path(fixture::localhost().certificate_file).parent_path();
}

}  // namespace

std::string find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "") + ":/usr/sbin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    folder.append("/").append(name);
    if (access(folder.c_str(), X_OK) == 0) return folder;
  }
  return {};
}

leat::Task<> with_nginx(NginxSetup setup, SiteUser use) {
  const ReservedPort plain;
  const ReservedPort secure;
  const leat::tls::Identity& identity = fixture::localhost();
  const char* version = setup.speaks_http2 ? "http2" : "";
  const std::string configuration = fixture::save(fmt::format(
      R"(daemon off; master_process off; pid nginx.pid; events {{}}
      http {{
        access_log off; client_body_temp_path body; proxy_temp_path proxy;
        fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
        {}
        server {{ listen {} {}; listen {} ssl {};
                  ssl_certificate {}; ssl_certificate_key {}; {} }}
      }})",
      setup.settings, plain.address(), version, secure.address(), version,
      identity.certificate_file, identity.key_file, setup.locations));
  const leat::Command nginx(find_program("nginx"), "-p", fixture_folder(), "-e", "stderr", "-c",
                            configuration);
  co_await use_while(nginx.run(), plain, secure, use);
}

leat::Task<> with_nghttpd(SiteUser use) {
  const ReservedPort plain;
  const ReservedPort secure;
  const auto on = [](const ReservedPort& port) {
    return leat::Command(find_program("nghttpd"), "--address=127.0.0.1", "--echo-upload",
                         "--trailer=done: yes", "--padding=7", "--htdocs", fixture_folder(),
                         std::to_string(leat::Address(port.address()).port()));
  };
  const leat::tls::Identity& identity = fixture::localhost();
  co_await use_while(
      leat::when_any(on(plain).arg("--no-tls").run(),
                     on(secure).arg(identity.key_file).arg(identity.certificate_file).run()),
      plain, secure, use);
}

}  // namespace support
