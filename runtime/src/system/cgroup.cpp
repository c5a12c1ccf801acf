// /proc/self/cgroup gives the process's path in each hierarchy, and /proc/self/mountinfo says which
// part of that hierarchy is mounted where. A container often sees only its own part.

#include "system/cgroup.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string_view>

namespace leat::detail {
namespace {

enum class CgroupVersion : bool { one, two };

using Quota = std::optional<std::size_t>;

Quota tighter(Quota first, Quota second) {
  if (first && second) return std::min(*first, *second);
  return first ? first : second;
}

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

/// mountinfo writes a space, and a few other characters, as a backslash and three octal digits.
std::string unescape_mount_path(std::string_view text) {
  std::string path;
  while (!text.empty()) {
    if (text.size() >= 4 && text[0] == '\\') {
      path += static_cast<char>((text[1] - '0') * 64 + (text[2] - '0') * 8 + (text[3] - '0'));
      text.remove_prefix(4);
    } else {
      path += text[0];
      text.remove_prefix(1);
    }
  }
  return path;
}

std::optional<std::string> own_cgroup(const std::string& root, CgroupVersion version) {
  std::ifstream lines(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    if (version == CgroupVersion::two ? id == "0" : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

Quota quota_in(const std::string& folder, CgroupVersion version) {
  // No limit is written as "max" or as -1, and neither leaves a positive number here.
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (version == CgroupVersion::two) {
    std::ifstream(folder + "/cpu.max") >> time >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>((time - 1) / period + 1);
}

struct CgroupMount {
  CgroupVersion version;
  /// The cgroup that is at the top of the mount.
  std::string top;
  std::string folder;
};

/// Empty unless the line of mountinfo is for a hierarchy that can limit the CPU.
std::optional<CgroupMount> parse_mount(const std::string& line) {
  std::istringstream fields(line);
  std::string skipped;
  std::string top;
  std::string folder;
  fields >> skipped >> skipped >> skipped >> top >> folder;
  while (fields >> skipped && skipped != "-") {
  }
  std::string type;
  std::string options;
  fields >> type >> skipped >> options;
  if (type != "cgroup2" && !(type == "cgroup" && lists_cpu(options))) return std::nullopt;
  return CgroupMount{type == "cgroup2" ? CgroupVersion::two : CgroupVersion::one,
                     top == "/" ? "" : unescape_mount_path(top), unescape_mount_path(folder)};
}

Quota quota_under(const std::string& root, const CgroupMount& mount) {
  const std::optional<std::string> cgroup = own_cgroup(root, mount.version);
  if (!cgroup || !(*cgroup + "/").starts_with(mount.top + "/")) return std::nullopt;
  std::string path = cgroup->substr(mount.top.size());
  // The process has been moved out of its cgroup namespace, so this mount does not show it.
  if ((path + "/").starts_with("/../")) return std::nullopt;

  Quota quota = quota_in(root + mount.folder, mount.version);
  for (; path.size() > 1; path.erase(path.rfind('/'))) {
    quota = tighter(quota, quota_in(root + mount.folder + path, mount.version));
  }
  return quota;
}

}  // namespace

std::optional<std::size_t> cgroup_cpu_quota(const std::string& root) {
  Quota quota;
  std::ifstream lines(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(lines, line);) {
    if (const auto mount = parse_mount(line)) quota = tighter(quota, quota_under(root, *mount));
  }
  return quota;
}

}  // namespace leat::detail
