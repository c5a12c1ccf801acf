#include <new>

#include <leat/runtime/error.hpp>

namespace leat {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "leat"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<Errc>(value)) {
      case Errc::closed:
        return "closed";
      case Errc::overloaded:
        return "overloaded";
      case Errc::timed_out:
        return "timed out";
      case Errc::cancelled:
        return "cancelled";
      case Errc::deadlock:
        return "deadlock";
      case Errc::misuse:
        return "invalid use";
      case Errc::too_large:
        return "too large";
      case Errc::truncated:
        return "unexpected end of stream";
      case Errc::malformed:
        return "malformed input";
      case Errc::exception:
        return "exception";
      case Errc::lagged:
        return "fell behind";
      case Errc::command_failed:
        return "command failed";
      case Errc::cut_off:
        return "cut off by a shutdown";
    }
    return "unknown error";
  }

  [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override {
    switch (static_cast<Errc>(value)) {
      case Errc::timed_out:
        return std::errc::timed_out;
      case Errc::cancelled:
        return std::errc::operation_canceled;
      case Errc::deadlock:
        return std::errc::resource_deadlock_would_occur;
      case Errc::misuse:
        return std::errc::invalid_argument;
      default:
        return {value, *this};
    }
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

namespace detail {

Error::Error(std::error_code code, std::string_view context) noexcept
    : category_(&code.category()), value_(code.value()) {
  try {
    exception_ = std::make_exception_ptr(std::system_error(code, std::string(context)));
  } catch (const std::bad_alloc&) {
    exception_ = std::current_exception();
  }
}

std::error_code Error::code() const noexcept {
  if (category_ != nullptr) return {value_, *category_};
  if (!exception_) return {};
  try {
    raise();
  } catch (const std::system_error& error) {
    return error.code();
  } catch (...) {
    return Errc::exception;
  }
}

std::string Error::message() const noexcept try {
  if (!exception_) return {};
  try {
    raise();
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
} catch (const std::bad_alloc& error) {
  // This is short enough to need no memory.
  return error.what();
}

void Error::raise() const {
  std::rethrow_exception(exception_);
}

void fail(std::error_code code, std::string_view context) {
  throw std::system_error(code, std::string(context));
}

}  // namespace detail
}  // namespace leat
