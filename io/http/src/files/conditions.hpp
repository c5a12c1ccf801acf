#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

#include <leat/http/request.hpp>

namespace leat::http::detail {

/// One state of a file.
struct Version {
  /// A strong entity tag, with its quotes.
  std::string tag;
  /// Empty if its date says nothing about its contents.
  std::optional<std::time_t> modified;
  std::uint64_t size = 0;
};

/// The status to answer with (200, 206, 304, 412 or 416), and the bytes to send.
struct Selection {
  int status = 200;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// Applies the conditions and the range of a GET or HEAD, in the order that RFC 9110 gives.
Selection select(const Request& request, const Version& version);

}  // namespace leat::http::detail
