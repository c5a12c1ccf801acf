#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include <leat/stages/detail/port.hpp>
#include <leat/stages/detail/tray.hpp>

namespace leat::detail {

/// The outputs of one load, on their way to the next stage. This base is the parcel of a stage
/// that has none.
class Parcel {
 public:
  Parcel() = default;
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  virtual ~Parcel() = default;

  [[nodiscard]] virtual std::size_t size() const noexcept { return 0; }
  virtual void* front() noexcept { return nullptr; }
  virtual void pop(std::size_t /*count*/) noexcept {}
  /// Passes on as many as `next` accepts without waiting. True if that was all of them.
  virtual bool offer(Port& /*next*/) { return true; }

  /// How many input items are done once it is empty.
  std::size_t inputs = 0;
};

template <class Out>
class Outputs final : public Parcel {
 public:
  [[nodiscard]] std::size_t size() const noexcept override { return items.size(); }
  void* front() noexcept override { return std::addressof(items.front()); }
  void pop(std::size_t count) noexcept override { items.pop(count); }

  bool offer(Port& next) override {
    while (!items.empty()) {
      push_easy_ones(next);
      if (items.empty()) break;
      if (next.offer(front()) != Port::Offer::accepted) return false;
      items.pop();
    }
    return true;
  }

  Tray<Out> items;

 private:
  void push_easy_ones(Port& next) {
    const Guard guard(next.lock);
    const std::size_t count = std::min(next.easy_pushes, items.size());
    next.easy_pushes -= count;
    line_of<Out>(next).push(items, count);
  }
};

template <class Out>
using ParcelOf = std::conditional_t<std::is_void_v<Out>, Parcel, Outputs<Out>>;

}  // namespace leat::detail
