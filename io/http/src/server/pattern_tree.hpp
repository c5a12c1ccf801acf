#pragma once

// The search of a `PatternTree`, which is a template.

#include <leat/http/detail/pattern_tree.hpp>

#include "pattern.hpp"

namespace leat::http::detail {

template <class Visit>
void PatternTree::for_each_match(std::string_view path, const Visit& visit) const {
  if (!nodes_.empty() && path.starts_with('/')) search(&nodes_.front(), path, visit);
}

template <class Visit>
void PatternTree::search(const Node* node, std::string_view path, const Visit& visit) const {
  while (!path.empty()) {
    if (!node->rests.empty() && may_be_rest(path)) {
      for (const std::size_t number : node->rests) visit(number);
    }
    const std::string_view segment = take_segment(path);
    if (node->parameter != none && is_parameter(segment)) {
      search(&nodes_[node->parameter], path, visit);
    }
    const std::size_t child = node->find_literal(segment);
    if (child == none) return;
    node = &nodes_[child];
  }
  for (const std::size_t number : node->ends) visit(number);
}

}  // namespace leat::http::detail
