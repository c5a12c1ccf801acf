#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <leat/stages/detail/any_stage.hpp>

namespace leat::detail {

/// Takes one output to each of a stage's next stages in turn. The last gets the output itself, and
/// the others get copies.
template <class Out>
class FanOut {
 public:
  explicit FanOut(const AnyStage& from) noexcept : from_(from) {}

  /// Makes what the present stage gets. Fails with `Errc::misuse` if there is no next stage.
  Out& prepare(Out& output) {
    if (from_.next_stages().empty()) {
      from_.misuse("it has an output and no next stage: call set_next, or use call").raise();
    }
    if (!is_at_last() && !copy_) from_.copy_output(std::addressof(output), &copy_);
    return prepared(output);
  }
  Out& prepared(Out& output) noexcept { return copy_ ? *copy_ : output; }

  [[nodiscard]] AnyStage& stage() const noexcept { return *from_.next_stages()[index_]; }
  /// What the present stage has found the output to weigh.
  std::optional<std::size_t>& weight() noexcept { return weight_; }

  /// Goes on to the next stage. True if the output has now gone to all of them.
  bool advance() noexcept {
    const std::size_t next = is_at_last() ? 0 : index_ + 1;
    reset();
    index_ = next;
    return index_ == 0;
  }

  void reset() noexcept {
    index_ = 0;
    copy_.reset();
    weight_.reset();
  }

 private:
  [[nodiscard]] bool is_at_last() const noexcept {
    return index_ + 1 == from_.next_stages().size();
  }

  const AnyStage& from_;
  std::size_t index_ = 0;
  std::optional<Out> copy_;
  std::optional<std::size_t> weight_;
};

}  // namespace leat::detail
