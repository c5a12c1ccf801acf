#pragma once

// A program that has lost the reader of its standard output fails with `EPIPE`, and `run_main` then
// ends it quietly. But on the way there its stages and writers log what they had to drop. So the
// log is held back from the failed write on, until it is clear whether the program ends by it.

#include <leat/runtime/error.hpp>

namespace leat::detail {

/// Lets the next `note_lost_output` hold the log back, or takes that back.
void expect_lost_output(bool expected) noexcept;

/// Called when a write to standard output fails with `EPIPE`.
void note_lost_output() noexcept;

/// Whether `failure` is `EPIPE`, and standard output has no reader.
bool is_lost_output(const Error& failure) noexcept;

}  // namespace leat::detail
