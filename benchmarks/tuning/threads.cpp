#include "threads.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include <fmt/core.h>

#include <leat/io.hpp>

#include "database.hpp"
#include "experiment.hpp"

namespace tuning {
namespace {

struct Measured {
  double rate = 0;
  double late_rate = 0;     // Over the second half of the run,
  double late_workers = 0;  // as is this mean.
};

leat::Task<Measured> watch(const leat::Stage<std::uint64_t>& stage, Seconds length) {
  constexpr int looks = 50;
  const auto rate_since = [&](leat::TimePoint time, std::uint64_t done) {
    return static_cast<double>(stage.stats().done - done) / Seconds(leat::now() - time).count();
  };
  const leat::TimePoint start = leat::now();
  co_await leat::sleep(length / 2);
  const leat::TimePoint middle = leat::now();
  const std::uint64_t done_by_middle = stage.stats().done;
  double workers = 0;
  for (int i = 0; i < looks; ++i) {
    co_await leat::sleep(length / 2 / looks);
    workers += static_cast<double>(stage.stats().workers) / looks;
  }
  co_return Measured{rate_since(start, 0), rate_since(middle, done_by_middle), workers};
}

template <class Handler>
leat::Task<Measured> measure(Policy policy, Seconds length, Handler handler) {
  leat::StageOptions options = stage_options(policy);
  options.name = "threads";
  options.runs_on = leat::RunsOn::threads;
  // Each connection has descriptors of its own, and the usual limit is 1,024.
  if (!policy.fixed) options.max_workers = 256;
  leat::Stage<std::uint64_t> stage(options, std::move(handler));
  stage.on_drop([](std::uint64_t /*item*/) {});
  leat::Supervisor supervisor(stage);
  const auto feed = [&]() -> leat::Task<> {
    for (std::uint64_t item = 0;; ++item) co_await stage.inject(std::uint64_t{item});
  };
  const auto finished = co_await leat::when_any(watch(stage, length), supervisor.run(feed));
  co_return *std::get<0>(finished);
}

template <class Handler>
void print_sweep(Seconds length, const Handler& handler) {
  const auto print_row = [&](const std::string& name, Policy policy, Seconds time) {
    const Measured result = leat::run([&] { return measure(policy, time, handler); });
    fmt::print("| {} | {:.0f} | {:.0f} | {:.1f} |\n", name, result.rate, result.late_rate,
               result.late_workers);
    std::fflush(stdout);
  };
  fmt::print(
      "| Policy | Items/s | Items/s, second half | Threads, second half |\n|---|---|---|---|\n");
  for (std::size_t count = 1; count <= 64; count *= 2) {
    print_row(fmt::format("fixed {}", count), fixed(count), length);
  }
  print_row("classic", classic, length);
  print_row("guarded", guarded, 10 * length);
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "leat-tuning-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::system_category(), name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace

void print_sqlite(Seconds length) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "accounts.db";
  Accounts first(file);
  first.create();
  print_sweep(length, leat::per_worker([&] {
                return [accounts = Accounts(file)](std::uint64_t request) mutable {
                  accounts.serve(request);
                };
              }));
}

void print_compute(Seconds length) {
  print_sweep(length, [](std::uint64_t item) {
    for (int i = 0; i < 60'000; ++i) item = (item ^ (item >> 29U)) * 0xbf58476d1ce4e5b9U;
    [[maybe_unused]] const volatile std::uint64_t result = item;
  });
}

}  // namespace tuning
