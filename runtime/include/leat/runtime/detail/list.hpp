#pragma once

namespace leat::detail {

/// A place in a `List`. An element must not move while it is in one.
struct ListNode {
  /// For a node that is seldom linked and never asked whether it is, which saves setting it up.
  struct Unset {};

  constexpr ListNode() noexcept : earlier(nullptr), later(nullptr) {}
  constexpr ListNode(ListNode* before, ListNode* after) noexcept : earlier(before), later(after) {}
  explicit ListNode(Unset /*tag*/) noexcept {}

  ListNode* earlier;
  ListNode* later;

  [[nodiscard]] bool linked() const noexcept { return later != nullptr; }

  void unlink() noexcept {
    unlink_for_good();
    later = nullptr;
  }

  /// For a node that is never asked again whether it is linked.
  void unlink_for_good() const noexcept {
    earlier->later = later;
    later->earlier = earlier;
  }
};

/// A doubly linked list of elements that derive from `ListNode`. It neither owns nor allocates.
template <class T>
class List {
 public:
  class Iterator {
   public:
    explicit Iterator(ListNode* node) noexcept : node_(node) {}
    T& operator*() const noexcept { return static_cast<T&>(*node_); }
    void operator++() noexcept { node_ = node_->later; }
    bool operator==(const Iterator&) const = default;

   private:
    ListNode* node_;
  };

  List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  ~List() = default;

  [[nodiscard]] bool empty() const noexcept { return ends_.later == &ends_; }
  [[nodiscard]] bool has_at_most_one() const noexcept { return ends_.later == ends_.earlier; }
  T& front() noexcept { return static_cast<T&>(*ends_.later); }
  T& back() noexcept { return static_cast<T&>(*ends_.earlier); }
  Iterator begin() noexcept { return Iterator(ends_.later); }
  Iterator end() noexcept { return Iterator(&ends_); }

  void push_back(T& element) noexcept {
    ListNode& node = element;
    node.earlier = ends_.earlier;
    node.later = &ends_;
    ends_.earlier->later = &node;
    ends_.earlier = &node;
  }

  void push_front(T& element) noexcept {
    ListNode& node = element;
    node.earlier = &ends_;
    node.later = ends_.later;
    ends_.later->earlier = &node;
    ends_.later = &node;
  }

  T& pop_front() noexcept {
    T& element = front();
    ListNode& node = element;
    // Not `unlink`, which would have to load the address of `ends_` before it could store to it.
    ends_.later = node.later;
    node.later->earlier = &ends_;
    node.later = nullptr;
    return element;
  }

  /// Unlinks `element`, and returns the list that it was in if that is now empty.
  static List* remove(T& element) noexcept {
    ListNode& node = element;
    ListNode* const only_neighbour = node.earlier == node.later ? node.later : nullptr;
    node.unlink();
    return reinterpret_cast<List*>(only_neighbour);
  }

 private:
  ListNode ends_{&ends_, &ends_};
};

}  // namespace leat::detail
