#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace leat::http::detail {

/// A router's patterns, by their segments, so that finding those which fit a path takes about as
/// long however many there are. Each pattern has a number.
class PatternTree {
 public:
  /// `pattern` must be valid.
  void add(std::string_view pattern, std::size_t number);

  /// Calls `visit` with the number of each pattern that fits `path`, in no particular order.
  template <class Visit>
  void for_each_match(std::string_view path, const Visit& visit) const;

 private:
  /// The root is nobody's child, so its position can stand for none.
  static constexpr std::size_t none = 0;

  struct Literal {
    std::string segment;
    std::size_t child;
  };

  struct Node {
    /// The shortest first, and then in the order of their bytes.
    std::vector<Literal> literals;
    /// The child for a `{name}`.
    std::size_t parameter = none;
    /// The patterns that end here, and those that have only a `{name...}` left.
    std::vector<std::size_t> ends;
    std::vector<std::size_t> rests;

    /// The child for `segment`, or `none`.
    [[nodiscard]] std::size_t find_literal(std::string_view segment) const noexcept;
  };

  /// Gives the child for one segment of a pattern, which it makes if need be.
  std::size_t child_for(std::size_t parent, std::string_view segment);
  template <class Visit>
  void search(const Node* node, std::string_view path, const Visit& visit) const;

  std::vector<Node> nodes_;
};

}  // namespace leat::http::detail
