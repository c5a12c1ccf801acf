#pragma once

#include <functional>
#include <string>

#include <leat/http.hpp>

namespace support {

/// Empty if it is not installed.
std::string find_program(const std::string& name);

/// It is given "http://..." and "https://...".
using SiteUser = std::function<leat::Task<>(std::string, std::string)>;

struct NginxSetup {
  /// In front of the server's block, and inside it.
  std::string settings{};
  std::string locations{};
  bool speaks_http2 = false;
};

/// A real nginx on loopback, for as long as `use` runs.
leat::Task<> with_nginx(NginxSetup setup, SiteUser use);
/// The same for nghttpd, which sends back what it is sent and adds a trailer.
leat::Task<> with_nghttpd(SiteUser use);

}  // namespace support
