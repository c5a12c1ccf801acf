#include <string>

#include <leat/tls/error.hpp>

namespace leat::tls {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "leat::tls"; }

  [[nodiscard]] std::error_condition default_error_condition(int /*code*/) const noexcept override {
    return std::errc::protocol_error;
  }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<Errc>(code)) {
      case Errc::wrong_host_name:
        return "wrong host name";
      case Errc::expired:
        return "expired certificate";
      case Errc::not_yet_valid:
        return "certificate not valid yet";
      case Errc::unknown_issuer:
        return "unknown issuer";
      case Errc::bad_certificate:
        return "bad certificate";
      case Errc::refused:
        return "refused by the peer";
      case Errc::protocol:
        return "protocol error";
      case Errc::bad_file:
        return "bad certificate or key file";
    }
    return "unknown error";
  }
};

}  // namespace

std::error_code make_error_code(Errc code) noexcept {
  static const Category category;
  return {static_cast<int>(code), category};
}

}  // namespace leat::tls
