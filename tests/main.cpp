#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <leat/io/detail/seams.hpp>
#include <leat/io/run.hpp>

namespace {

/// What meson takes for "skipped".
constexpr int skipped = 77;

void act_as_linux_5_11() {
  leat::detail::UringSettings& settings = leat::detail::uring_settings();
  settings.task_work_flags = false;
  settings.registered_ring = false;
  settings.buffer_ring = false;
  settings.no_iowait = false;
  settings.paths = false;
}

}  // namespace

int main(int argc, char** argv) {
  if (std::getenv("LEAT_TEST_OLD_URING") != nullptr) act_as_linux_5_11();
  try {
    if (std::getenv("LEAT_BACKEND") != nullptr) leat::run([] {});
  } catch (const std::system_error& error) {
    const bool misspelt = error.code() == leat::Errc::misuse;
    fmt::print(stderr, "{}: {}\n", misspelt ? "error" : "skipped", error.what());
    return misspelt ? EXIT_FAILURE : skipped;
  }
  return doctest::Context(argc, argv).run();
}
