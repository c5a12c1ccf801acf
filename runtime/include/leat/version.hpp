#pragma once

#include <compare>

namespace leat {

/// The number of a release. Versions compare in order: `leat::version >= leat::Version{0, 2, 0}`.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  friend constexpr auto operator<=>(const Version&, const Version&) = default;
};

/// The release that these headers belong to.
inline constexpr Version version{0, 2, 0};

}  // namespace leat
