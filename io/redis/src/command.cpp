#include <leat/redis/detail/command.hpp>

namespace leat::detail::redis {

Command Command::copy() const {
  Command made;
  made.bytes_ = std::make_unique_for_overwrite<char[]>(size_);
  made.size_ = bytes().copy(made.bytes_.get(), size_);
  made.name_ = {made.bytes_.get() + (name_.data() - bytes_.get()), name_.size()};
  return made;
}

std::string_view Command::word_after(std::string_view word) const noexcept {
  const char* const end = bytes_.get() + size_;
  if (word.data() == nullptr) return {};
  const char* const header = word.data() + word.size() + line_end_size;
  if (header == end) return {};
  std::size_t size = 0;
  const char* const line_end = std::from_chars(header + 1, end, size).ptr;
  return {line_end + line_end_size, size};
}

std::string_view Command::word(std::size_t index) const noexcept {
  std::string_view found = name_;
  for (; index > 0; --index) found = word_after(found);
  return found;
}

std::vector<std::string_view> Command::words() const {
  std::vector<std::string_view> all;
  for (auto each = name_; each.data() != nullptr; each = word_after(each)) all.push_back(each);
  return all;
}

}  // namespace leat::detail::redis
