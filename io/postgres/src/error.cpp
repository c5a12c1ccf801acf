#include "error.hpp"

#include <cctype>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/error.hpp>
#include <leat/runtime/overloaded.hpp>

namespace leat::postgres {
namespace {

std::string digits_of(int number) {
  std::string digits(5, '0');
  for (auto digit = digits.rbegin(); digit != digits.rend() && number > 0; ++digit, number /= 36) {
    *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[number % 36];
  }
  return digits;
}

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "leat::postgres"; }
  [[nodiscard]] std::string message(int value) const override {
    return "SQLSTATE " + digits_of(value);
  }
};

const Category& category() noexcept {
  // Never destroyed, since an attempt to connect may fail while the process ends.
  static const auto* const instance = new Category;
  return *instance;
}

}  // namespace

std::error_code make_error_code(Errc code) noexcept {
  return {static_cast<int>(code), category()};
}

std::string sqlstate(std::error_code code) {
  return code.category() == category() ? digits_of(code.value()) : "";
}

Error::Error(Errc code, const std::string& message) : Error(code, message, Details()) {}

Error::Error(Errc code, const std::string& message, Details details)
    : std::system_error(code, "postgres: " + message),
      details_(std::make_shared<Details>(std::move(details))) {}

}  // namespace leat::postgres

namespace leat::detail::postgres {

std::string_view report_field(const PGresult* report, int field) noexcept {
  const char* const text = PQresultErrorField(report, field);
  return text != nullptr ? text : "";
}

bool is_fatal(const PGresult* report) noexcept {
  const std::string_view severity = report_field(report, PG_DIAG_SEVERITY_NONLOCALIZED);
  return severity == "FATAL" || severity == "PANIC";
}

PgError error_of(const PGresult* report, std::string_view where) {
  const auto field = [&](int code) { return std::string(report_field(report, code)); };
  std::string message = std::string(where) + field(PG_DIAG_MESSAGE_PRIMARY);
  // This names the line of a COPY or of a function.
  if (const std::string context = field(PG_DIAG_CONTEXT); !context.empty()) {
    message += fmt::format(" ({})", context.substr(0, context.find('\n')));
  }
  const int number = number_of_sqlstate(field(PG_DIAG_SQLSTATE));
  // A function may raise the state 00000, but a code of zero would pass for success.
  return {static_cast<PgErrc>(number != 0 ? number : number_of_sqlstate("P0001")),
          message,
          {.detail = field(PG_DIAG_MESSAGE_DETAIL),
           .hint = field(PG_DIAG_MESSAGE_HINT),
           .table = field(PG_DIAG_TABLE_NAME),
           .column = field(PG_DIAG_COLUMN_NAME),
           .constraint = field(PG_DIAG_CONSTRAINT_NAME)}};
}

bool is_overload(std::error_code code) {
  constexpr std::string_view insufficient_resources = "53";
  return code == PgErrc::unavailable || code == PgErrc::cannot_connect_now ||
         leat::postgres::sqlstate(code).starts_with(insufficient_resources);
}

void raise(const PgError& error) {
  if (is_overload(error.code())) note_overload();
  throw PgError(error);
}

void misuse(std::string_view message) {
  fail(leat::Errc::misuse, fmt::format("postgres: {}", message));
}

std::string one_line(std::string_view message) {
  std::string line;
  bool after_space = false;
  for (const char letter : message) {
    if (std::isspace(static_cast<unsigned char>(letter)) != 0) {
      after_space = !line.empty();
      continue;
    }
    if (std::exchange(after_space, false)) line += ' ';
    line += letter;
  }
  return line;
}

}  // namespace leat::detail::postgres
