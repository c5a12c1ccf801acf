#include <string>

#include <leat/runtime/detail/task_context.hpp>
#include <leat/runtime/overloaded.hpp>

namespace leat {
namespace {

void tell_owner_of_overload(std::optional<Duration> delay) noexcept {
  detail::TaskOwner* const owner = detail::owner_of(detail::current_context());
  if (owner != nullptr && owner->on_overload != nullptr) owner->on_overload(*owner, delay);
}

}  // namespace

void note_overload() noexcept {
  tell_owner_of_overload(std::nullopt);
}

void note_overload(detail::Delay delay) noexcept {
  tell_owner_of_overload(delay.length);
}

Overloaded::Overloaded() : Overloaded("try again later") {}

Overloaded::Overloaded(std::string_view context)
    : std::system_error(Errc::overloaded, std::string(context)) {}

Overloaded::Overloaded(detail::Delay delay, std::string_view context) : Overloaded(context) {
  delay_ = delay.length;
}

const Overloaded* detail::as_overloaded(const std::exception_ptr& exception) noexcept {
  if (!exception) return nullptr;
  try {
    std::rethrow_exception(exception);
  } catch (const Overloaded& overloaded) {
    // On Linux a rethrow makes no copy, so this lives as long as `exception` does.
    return &overloaded;
  } catch (...) {
    return nullptr;
  }
}

}  // namespace leat
