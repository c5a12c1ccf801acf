#include "statement_cache.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace leat::detail::postgres {

Prepared* StatementCache::find(std::string_view key) noexcept {
  const auto found = statements_.find(key);
  if (found == statements_.end()) return nullptr;
  found->second.last_used = ++clock_;
  return &found->second;
}

Prepared* StatementCache::add(std::string_view key) {
  if (statements_.size() + retired_.size() >= capacity_) {
    overflowed_ = capacity_ > 0;
    return nullptr;
  }
  ++clock_;
  Prepared prepared{.name = fmt::format("leat_{}", clock_), .last_used = clock_};
  return &statements_.emplace(key, std::move(prepared)).first->second;
}

void StatementCache::retire(std::string_view key) {
  const auto found = statements_.find(key);
  if (found == statements_.end()) return;
  retired_.push_back(std::move(statements_.extract(found).mapped().name));
}

void StatementCache::forget(std::string_view key) noexcept {
  if (const auto found = statements_.find(key); found != statements_.end())
    statements_.erase(found);
}

void StatementCache::clear() noexcept {
  statements_.clear();
  retired_.clear();
  overflowed_ = false;
}

std::string StatementCache::trim() {
  if (std::exchange(overflowed_, false) && retired_.empty()) retire_least_used();
  std::string script;
  for (const std::string& name : std::exchange(retired_, {})) script += "deallocate " + name + ";";
  return script;
}

// A quarter goes at once, so that many newcomers share the round trip.
void StatementCache::retire_least_used() {
  std::vector<std::pair<std::uint64_t, std::string_view>> by_age;
  by_age.reserve(statements_.size());
  for (const auto& [key, prepared] : statements_) by_age.emplace_back(prepared.last_used, key);
  std::ranges::sort(by_age);
  by_age.resize((by_age.size() + 3) / 4);
  for (const auto& [last_used, key] : by_age) retire(key);
}

}  // namespace leat::detail::postgres
