#pragma once

#include <leat/io/run.hpp>

#include "support/tasks.hpp"

namespace support {

template <std::size_t count>
void run_on_loops(leat::Task<> (*body)()) {
  leat::run({.threads = count}, body);
}

}  // namespace support

/// A test whose body is a task on the first of `count` real loops, on the backend that
/// LEAT_BACKEND names.
#define LOOPS_TEST(count, name) \
  LEAT_TASK_TEST(name, support::run_on_loops<count>, DOCTEST_ANONYMOUS(task_test_))
