#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace leat::detail::rpc {

/// The calls that await replies, by `Call::id`. Ids only count up, so that a late reply is not
/// taken for a later call's, and they skip those whose slot is in use, so that nothing collides.
template <class Call>
class CallTable {
 public:
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Gives `call` its id.
  void add(Call& call) {
    if (2 * size_ >= slots_.size()) grow();
    while (slot(next_id_) != nullptr) ++next_id_;
    call.id = next_id_++;
    slot(call.id) = &call;
    ++size_;
  }

  /// Null if there is no such call.
  Call* take(std::uint32_t id) noexcept {
    if (empty() || slot(id) == nullptr || slot(id)->id != id) return nullptr;
    --size_;
    return std::exchange(slot(id), nullptr);
  }

 private:
  Call*& slot(std::uint32_t id) noexcept { return slots_[id & (slots_.size() - 1)]; }

  void grow() {
    std::vector<Call*> calls(std::max<std::size_t>(2 * slots_.size(), 8));
    slots_.swap(calls);
    for (Call* call : calls) {
      if (call != nullptr) slot(call->id) = call;
    }
  }

  /// A power of two of them.
  std::vector<Call*> slots_;
  std::size_t size_ = 0;
  std::uint32_t next_id_ = 1;
};

}  // namespace leat::detail::rpc
