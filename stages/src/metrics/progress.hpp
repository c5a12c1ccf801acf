#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <leat/runtime/event.hpp>
#include <leat/stages/report.hpp>

namespace leat::detail {

/// A line for each stage. Unless `total` is 0, one more says how far the job has come.
std::vector<std::string> progress_lines(const Report& report, std::uint64_t total);

/// Keeps those lines up to date on standard error, for the last time once `ended` is set. It does
/// nothing if that is no terminal.
Task<> show_progress(std::function<Report()> report, std::uint64_t total, Event& ended);

}  // namespace leat::detail
