#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "support/loops.hpp"

using namespace support;

namespace {

std::uintptr_t page_size() {
  return static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
}

std::size_t count_resident(const std::vector<char*>& addresses) {
  return static_cast<std::size_t>(std::ranges::count_if(addresses, [](char* address) {
    char* const page = address - reinterpret_cast<std::uintptr_t>(address) % page_size();
    unsigned char resident = 0;
    return mincore(page, 1, &resident) == 0 && (resident & 1) != 0;
  }));
}

}  // namespace

LOOPS_TEST(1, "the memory of a burst of tasks goes back to the system") {
  // AddressSanitizer gets the blocks, and keeps them in quarantine.
  if (leat::detail::address_sanitizer) co_return;
  std::vector<char*> frames;
  leat::Event go;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    for (int task = 0; task < 50'000; ++task) {
      scope.spawn([&, task]() -> leat::Task<> {
        char local = 0;
        if (task % 100 == 0) frames.push_back(&local);
        co_await go.wait();
        // They end out of order, so that the last to be freed are spread over the slabs.
        co_await leat::sleep(1ms * (task * 7919 % 23));
      });
    }
    co_await leat::yield();
    CHECK(count_resident(frames) == frames.size());
    go.set();
  });
  for (int look = 0; look < 200 && count_resident(frames) > frames.size() / 10; ++look) {
    co_await leat::sleep(50ms);
  }
  CHECK(count_resident(frames) <= frames.size() / 10);
}

SIMULATED_TEST("a local of any ordinary type is aligned in every frame") {
  const auto check = [](int) -> leat::Task<> {
    std::max_align_t local{};
    void* volatile address = &local;
    co_await leat::yield();
    CHECK(reinterpret_cast<std::uintptr_t>(address) % alignof(std::max_align_t) == 0);
  };
  co_await leat::when_all(Ints(4), check);
}

TEST_CASE("a task may be made on one thread and run on another, or on none") {
  std::vector<leat::Task<int>> tasks;
  std::thread([&] {
    for (int number = 0; number < 5000; ++number) tasks.push_back(value_after(0s, number));
  }).join();
  tasks.erase(tasks.begin() + 4000, tasks.end());
  const int total = leat::simulate([&]() -> leat::Task<int> {
    int sum = 0;
    for (leat::Task<int>& task : tasks) sum += co_await std::move(task);
    co_return sum;
  });
  CHECK(total == 4000 * 3999 / 2);
}
