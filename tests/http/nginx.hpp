#pragma once

#include <functional>
#include <string>

#include <leat/http.hpp>

namespace support {

/// Empty if nginx is not installed.
std::string nginx_program();

/// A real nginx on loopback, for as long as `use` runs. It is given "http://..." and "https://...".
/// `locations` goes into the server's block, and `settings` in front of it.
leat::Task<> with_nginx(std::string settings, std::string locations,
                        std::function<leat::Task<>(std::string, std::string)> use);

}  // namespace support
