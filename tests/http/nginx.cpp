#include "nginx.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "support/backend.hpp"
#include "tls/certificates.hpp"

namespace support {
namespace {

/// Holds a free port without listening on it, so that nothing but nginx can take it.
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

}  // namespace

std::string nginx_program() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "") + ":/usr/sbin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((folder + "/nginx").c_str(), X_OK) == 0) return folder + "/nginx";
  }
  return {};
}

leat::Task<> with_nginx(std::string settings, std::string locations,
                        std::function<leat::Task<>(std::string, std::string)> use) {
  const ReservedPort plain;
  const ReservedPort secure;
  const leat::tls::Identity& identity = fixture::localhost();
  const std::string folder = std::filesystem::path(identity.certificate_file).parent_path();
  const std::string configuration = fixture::save(fmt::format(
      R"(daemon off; master_process off; pid nginx.pid; events {{}}
      http {{
        access_log off; client_body_temp_path body; proxy_temp_path proxy;
        fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
        {}
        server {{ listen {}; listen {} ssl; ssl_certificate {}; ssl_certificate_key {}; {} }}
      }})",
      settings, plain.address(), secure.address(), identity.certificate_file, identity.key_file,
      locations));
  const auto when_ready = [&]() -> leat::Task<> {
    co_await await_listener(secure.address());
    co_await use("http://" + plain.address(), "https://" + secure.address());
  };
  const leat::Command nginx(nginx_program(), "-p", folder, "-e", "stderr", "-c", configuration);
  const auto ends = co_await leat::when_any(nginx.run(), when_ready);
  CHECK(std::get<1>(ends).has_value());
}

}  // namespace support
