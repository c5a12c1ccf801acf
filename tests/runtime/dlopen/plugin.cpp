// A library that uses leat. If any of its thread-local state asked for the static block, all of it
// would have to fit there, and this one has far too much.

#include <array>
#include <chrono>

#include <leat/io.hpp>

namespace {

thread_local std::array<volatile char, 1 << 20> ballast;

leat::Task<int> add_across_loops(int left, int right) {
  co_await leat::sleep(std::chrono::milliseconds(1));
  co_return left + co_await leat::on_loop(1, [right] { return right; });
}

}  // namespace

extern "C" int plugin_add(int left, int right) {
  ballast.back() = 1;
  return leat::run({.threads = 2}, add_across_loops, left, right);
}
