#include <sched.h>

#include <fstream>
#include <map>
#include <thread>

#include "support/backend_process.hpp"
#include "system/cgroup.hpp"

namespace {

/// The quota on a system that has only these files, or 0 for none.
std::size_t quota_with(const std::map<std::string, std::string>& files) {
  const support::ScratchDirectory root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  return leat::detail::cgroup_cpu_quota(root / "").value_or(0);
}

std::size_t unified_quota(const char* cgroup, const char* top, const char* parent,
                          const char* own) {
  return quota_with({{"proc/self/cgroup", std::string("0::") + cgroup},
                     {"proc/self/mountinfo",
                      "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                      "30 20 0:26 / /my\\040groups rw shared:4 - cgroup2 cgroup2 rw"},
                     {"my groups/cpu.max", top},
                     {"my groups/a/cpu.max", parent},
                     {"my groups/a/b:c/cpu.max", own}});
}

}  // namespace

TEST_CASE("core_count follows the affinity mask") {
  std::jthread([] {
    cpu_set_t mask{};
    sched_getaffinity(0, sizeof(mask), &mask);
    CHECK(leat::core_count() >= 1);
    CHECK(std::cmp_less_equal(leat::core_count(), CPU_COUNT(&mask)));
    CPU_ZERO(&mask);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &mask);
    CHECK(sched_setaffinity(0, sizeof(mask), &mask) == 0);
    CHECK(leat::core_count() == 1);
  }).join();
}

TEST_CASE("the quota is the tightest of the cgroup and those above it, rounded up") {
  const char* const none = "max 100000";
  CHECK(unified_quota("/a/b:c", none, none, none) == 0);
  CHECK(unified_quota("/a/b:c", none, none, "250000 100000") == 3);
  CHECK(unified_quota("/a/b:c", none, "200000 100000", "800000 100000") == 2);
  CHECK(unified_quota("/", "1000 100000", none, none) == 1);
  CHECK(unified_quota("/../other", "1000 100000", none, none) == 0);
  CHECK(unified_quota("/a/b:c", "", "nonsense", "5 0") == 0);
  CHECK(quota_with({}) == 0);
}

TEST_CASE("the quota is found in a container that sees its own part of a version 1 hierarchy") {
  const auto quota = [](const char* cgroup, const char* time) {
    return quota_with({{"proc/self/cgroup", fmt::format("3:cpuset:/\n2:cpu,cpuacct:{}", cgroup)},
                       {"proc/self/mountinfo",
                        "31 20 0:27 / /cpuset ro - cgroup cgroup rw,cpuset\n"
                        "32 20 0:28 /docker/1f /cpu ro - cgroup cgroup rw,cpu,cpuacct"},
                       {"cpu/cpu.cfs_quota_us", time},
                       {"cpu/cpu.cfs_period_us", "50000"}});
  };
  CHECK(quota("/docker/1f", "200000") == 4);
  CHECK(quota("/docker/1f", "-1") == 0);
  CHECK(quota("/docker/1f2", "200000") == 0);
}
