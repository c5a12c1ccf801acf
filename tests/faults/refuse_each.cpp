#include <exception>

#include "shortage.hpp"
#include "support/backend.hpp"

namespace faults {
namespace {

bool names_shortage(Resource resource, const std::exception_ptr& exception) {
  const leat::detail::Error error(exception);
  const std::string text = error.message();
  switch (resource) {
    case Resource::memory:
      return support::mentions(text, "bad_alloc") || error.code() == std::errc::not_enough_memory;
    case Resource::thread:
      return support::mentions(text, "thread");
    default:
      return error.code() == std::errc::too_many_files_open;
  }
}

struct Trial {
  Resource resource;
  std::size_t granted;
  bool lasting;

  /// Gives how many blocks of memory it left behind.
  std::ptrdiff_t run(const std::function<bool()>& program) const {
    const std::ptrdiff_t before = blocks_in_use();
    std::exception_ptr thrown;
    bool right = false;
    try {
      const Shortage shortage(resource, granted, lasting);
      right = program();
    } catch (...) {
      thrown = std::current_exception();
    }
    if (thrown) right = Shortage::struck() && names_shortage(resource, thrown);
    REQUIRE_MESSAGE(right, leat::detail::Error(thrown).message());
    thrown = nullptr;
    return blocks_in_use() - before;
  }
};

/// Discards the log, while its messages are still made.
class MutedLog {
 public:
  MutedLog() = default;
  MutedLog(const MutedLog&) = delete;
  MutedLog& operator=(const MutedLog&) = delete;
  ~MutedLog() { leat::log::set_sink(std::move(before_)); }

 private:
  leat::log::Sink before_ = leat::log::set_sink([](leat::log::Level, std::string_view) {});
};

}  // namespace

void refuse_each(Resource resource, const std::function<bool()>& program,
                 const std::function<void()>& check) {
  const MutedLog muted;
  REQUIRE(program());
  const auto descriptors = support::open_descriptors();
  for (const bool lasting : {false, true}) {
    std::size_t granted = 0;
    do {
      INFO("granted ", granted, ", lasting ", lasting);
      const Trial trial{resource, granted++, lasting};
      // The first use of a static object allocates too, but only a leak does so again.
      if (trial.run(program) > 0) REQUIRE(trial.run(program) <= 0);
      REQUIRE(support::open_descriptors() == descriptors);
      if (check) check();
    } while (Shortage::struck());
    CHECK(granted > 1);
  }
}

}  // namespace faults
