#include <leat/runtime/generator.hpp>

namespace leat::detail {

GeneratorStatus status_after(const StackEntry& entry) noexcept {
  if (entry.unwound()) return GeneratorStatus::cancelled;
  return entry.failed() ? GeneratorStatus::failed : GeneratorStatus::ended;
}

std::exception_ptr refusal_of(GeneratorStatus status) noexcept {
  switch (status) {
    case GeneratorStatus::running:
      return Error(Errc::misuse, "Generator::next while another is under way").exception();
    case GeneratorStatus::failed:
      return Error(Errc::misuse, "Generator::next after the generator threw").exception();
    case GeneratorStatus::cancelled:
      return Error(Errc::cancelled, "Generator::next after an earlier one was cancelled")
          .exception();
    default:
      return Error(Errc::misuse, "Generator::next on a generator that was moved from").exception();
  }
}

}  // namespace leat::detail
