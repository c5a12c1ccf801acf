#include "threads.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "database.hpp"
#include "sweep.hpp"

namespace tuning {
namespace {

// Each connection has descriptors of its own, and the usual limit is 1,024.
leat::StageOptions on_threads() {
  return {.name = "threads", .max_workers = 256, .runs_on = leat::RunsOn::threads};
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
  print_sweep(on_threads(), length, leat::per_worker([&] {
                return [accounts = Accounts(file)](std::uint64_t request) mutable {
                  accounts.serve(request);
                };
              }));
}

void print_compute(Seconds length) {
  print_sweep(on_threads(), length, [](std::uint64_t item) {
    for (int i = 0; i < 60'000; ++i) item = (item ^ (item >> 29U)) * 0xbf58476d1ce4e5b9U;
    [[maybe_unused]] const volatile std::uint64_t result = item;
  });
}

}  // namespace tuning
