#include <leat/runtime/generator.hpp>

namespace leat::detail {

std::exception_ptr refusal_of(GeneratorStatus status) noexcept {
  if (status == GeneratorStatus::cancelled) {
    return Error(Errc::cancelled, "Generator::next after an earlier one was cancelled").exception();
  }
  return Error(Errc::misuse, status == GeneratorStatus::running
                                 ? "Generator::next while another is under way"
                                 : "Generator::next on a generator that was moved from")
      .exception();
}

}  // namespace leat::detail
