#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

#include <leat/http/response.hpp>

namespace leat::http {
namespace {

class StatusCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "http"; }
  [[nodiscard]] std::string message(int status) const override {
    const std::string_view phrase = reason_phrase(status);
    return fmt::format("{}{}{}", status, phrase.empty() ? "" : " ", phrase);
  }
};

}  // namespace

std::string_view reason_phrase(int status) noexcept {
  const auto known = boost::beast::http::int_to_status(static_cast<unsigned>(status));
  if (known == boost::beast::http::status::unknown) return "";
  const auto phrase = boost::beast::http::obsolete_reason(known);
  return {phrase.data(), phrase.size()};
}

const std::error_category& status_category() noexcept {
  static const StatusCategory category;
  return category;
}

}  // namespace leat::http
