#include "content_type.hpp"

#include <array>

#include "text.hpp"

namespace leat::http::detail {
namespace {

struct Kind {
  std::string_view extension;
  std::string_view type;
};

constexpr std::array kinds{
    Kind{".avif", "image/avif"},
    Kind{".css", "text/css; charset=utf-8"},
    Kind{".csv", "text/csv; charset=utf-8"},
    Kind{".gif", "image/gif"},
    Kind{".gz", "application/gzip"},
    Kind{".htm", "text/html; charset=utf-8"},
    Kind{".html", "text/html; charset=utf-8"},
    Kind{".ico", "image/vnd.microsoft.icon"},
    Kind{".jpeg", "image/jpeg"},
    Kind{".jpg", "image/jpeg"},
    Kind{".js", "text/javascript; charset=utf-8"},
    Kind{".json", "application/json"},
    Kind{".map", "application/json"},
    Kind{".md", "text/markdown; charset=utf-8"},
    Kind{".mjs", "text/javascript; charset=utf-8"},
    Kind{".mp3", "audio/mpeg"},
    Kind{".mp4", "video/mp4"},
    Kind{".ogg", "audio/ogg"},
    Kind{".otf", "font/otf"},
    Kind{".pdf", "application/pdf"},
    Kind{".png", "image/png"},
    Kind{".svg", "image/svg+xml"},
    Kind{".tar", "application/x-tar"},
    Kind{".ttf", "font/ttf"},
    Kind{".txt", "text/plain; charset=utf-8"},
    Kind{".wasm", "application/wasm"},
    Kind{".wav", "audio/wav"},
    Kind{".webm", "video/webm"},
    Kind{".webmanifest", "application/manifest+json"},
    Kind{".webp", "image/webp"},
    Kind{".woff", "font/woff"},
    Kind{".woff2", "font/woff2"},
    Kind{".xml", "application/xml"},
    Kind{".zip", "application/zip"},
};

}  // namespace

std::string_view content_type_of(std::string_view path) noexcept {
  const std::string_view extension = path.substr(std::min(path.rfind('.'), path.size()));
  for (const Kind& kind : kinds) {
    if (equal_ignoring_case(kind.extension, extension)) return kind.type;
  }
  return "application/octet-stream";
}

}  // namespace leat::http::detail
