#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <leat/io/resource.hpp>
#include <leat/io/stdio.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// What one of a child's standard streams is to be.
struct StreamSpec {
  StreamSpec(Stdio its_kind) noexcept : kind(its_kind) {}
  StreamSpec(const Resource& stream) noexcept : kind(Stdio::inherit), borrowed(&stream) {}
  StreamSpec(const Resource&&) = delete;

  Stdio kind;
  /// The stream that the child inherits, if that is not this process's own.
  const Resource* borrowed = nullptr;
};

/// All that a `Command` has been told.
struct CommandSpec {
  /// The first is the program.
  std::vector<std::string> arguments;
  bool inherits_environment = true;
  /// In order. One with no value is removed.
  std::vector<std::pair<std::string, std::optional<std::string>>> variables;
  std::optional<std::string> folder;
  /// By descriptor. The output is empty until it is chosen, since its default depends on the `run`.
  std::array<std::optional<StreamSpec>, 3> streams{Stdio::null, std::nullopt, Stdio::capture};
  std::optional<std::string> input_text;
  bool checks_status = true;
  Duration grace = std::chrono::seconds(2);
  std::size_t max_capture = std::size_t{64} << 20;
};

}  // namespace leat::detail
