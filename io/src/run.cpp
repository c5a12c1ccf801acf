#include <cstdlib>

#include <fmt/format.h>

#include <leat/io/run.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/log.hpp>

#include "drivers/io_driver.hpp"
#include "text.hpp"

namespace leat {
namespace detail {
namespace {

Backend backend_from_environment() {
  const char* value = std::getenv("LEAT_BACKEND");
  const std::string_view name = trimmed(value != nullptr ? value : "");
  if (name.empty()) return Backend::automatic;
  if (equal_ignoring_case(name, "io_uring")) return Backend::uring;
  for (const Backend backend : {Backend::automatic, Backend::uring, Backend::epoll}) {
    if (equal_ignoring_case(name, to_string(backend))) return backend;
  }
  fail(Errc::misuse, fmt::format("LEAT_BACKEND is {:?}, but must be auto, uring or epoll",
                                 std::string_view(value)));
}

std::string_view likely_cause(std::error_code code) noexcept {
  if (code == std::errc::operation_not_permitted || code == std::errc::permission_denied) {
    return "it is blocked, as by Docker's default filter or kernel.io_uring_disabled";
  }
  if (code == std::errc::not_enough_memory) return "the limit on locked memory may be too low";
  if (code == std::errc::too_many_files_open) return "no descriptor is left";
  return "this kernel or sandbox lacks what leat needs of it";
}

std::unique_ptr<IoDriver> because(std::string reason, std::unique_ptr<IoDriver> driver) {
  driver->reason = std::move(reason);
  return driver;
}

/// `asker` is who chose `wanted`.
std::unique_ptr<IoDriver> make_driver(Backend wanted, std::string_view asker) {
  const bool free_choice = wanted == Backend::automatic;
  const std::string request = fmt::format("{} asks for {}", asker, to_string(wanted));
  if (wanted == Backend::epoll) return because(request, make_epoll_driver());
  try {
    return because(free_choice ? "io_uring is available" : request, make_uring_driver());
  } catch (const std::system_error& error) {
    const std::string trouble =
        fmt::format("io_uring cannot be set up ({})", likely_cause(error.code()));
    if (!free_choice) fail(error.code(), fmt::format("{}, but {}", request, trouble));
    return because(fmt::format("{}: {}", trouble, error.code().message()), make_epoll_driver());
  }
}

const IoDriver& driver_for(std::string_view call) {
  if (const IoDriver* driver = IoDriver::here()) return *driver;
  fail(Errc::misuse, fmt::format("{} outside the tasks of leat::run or a leat::Runtime", call));
}

}  // namespace

IoDriver::IoDriver(Backend which) noexcept : backend(which) {
  current_ = this;
}

IoDriver::~IoDriver() {
  current_ = nullptr;
  free_spare_blocks();
}

void run_loops(const RunOptions& options, MainFiber& main) {
  const OnExit flush_log(log::flush);
  const bool chosen = options.backend != Backend::automatic;
  const Backend wanted = chosen ? options.backend : backend_from_environment();
  const std::string_view asker = chosen ? "the program" : "LEAT_BACKEND";
  run_cluster({.loops = options.threads,
               .blocking_threads = options.blocking_threads,
               .blocking_idle_time = options.blocking_idle_time,
               .stall_threshold = options.stall_threshold,
               .make_driver = [&] { return make_driver(wanted, asker); }},
              main);
}

}  // namespace detail

std::string_view to_string(Backend backend) noexcept {
  if (backend == Backend::automatic) return "auto";
  return backend == Backend::uring ? "uring" : "epoll";
}

Backend backend() {
  return detail::driver_for("leat::backend").backend;
}

std::string backend_reason() {
  return detail::driver_for("leat::backend_reason").reason;
}

}  // namespace leat
