#include "pattern_tree.hpp"

#include <algorithm>

namespace leat::http::detail {
namespace {

/// Most segments differ in size, which is quicker to compare than their bytes.
int compare_segments(std::string_view a, std::string_view b) noexcept {
  if (a.size() == b.size()) return a.compare(b);
  return a.size() < b.size() ? -1 : 1;
}

}  // namespace

void PatternTree::add(std::string_view pattern, std::size_t number) {
  if (nodes_.empty()) nodes_.emplace_back();
  std::size_t node = 0;
  while (!pattern.empty()) {
    const std::string_view segment = take_segment(pattern);
    if (segment.ends_with(rest_marker)) return nodes_[node].rests.push_back(number);
    node = child_for(node, segment);
  }
  nodes_[node].ends.push_back(number);
}

std::size_t PatternTree::child_for(std::size_t parent, std::string_view segment) {
  const bool is_literal = !segment.starts_with('{');
  const std::size_t known =
      is_literal ? nodes_[parent].find_literal(segment) : nodes_[parent].parameter;
  if (known != none) return known;

  const std::size_t child = nodes_.size();
  nodes_.emplace_back();
  if (is_literal) {
    std::vector<Literal>& literals = nodes_[parent].literals;
    const auto place = std::ranges::partition_point(
        literals, [&](const Literal& each) { return compare_segments(each.segment, segment) < 0; });
    literals.insert(place, {std::string(segment), child});
  } else {
    nodes_[parent].parameter = child;
  }
  return child;
}

std::size_t PatternTree::Node::find_literal(std::string_view segment) const noexcept {
  // `std::lower_bound` would compare the one that it finds twice.
  for (std::size_t low = 0, high = literals.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    const int order = compare_segments(literals[middle].segment, segment);
    if (order == 0) return literals[middle].child;
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return none;
}

}  // namespace leat::http::detail
