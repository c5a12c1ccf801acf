// Prints what `sha256sum` does, for whole trees: the walk feeds a stage that hashes on every core,
// which feeds one that prints. Try it with: checksum /usr/include | sha256sum --check --quiet

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"

namespace {

namespace fs = std::filesystem;

struct Sum {
  std::string path;
  leat::Result<std::string> digest;
};

void check(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL could not compute SHA-256");
}

leat::Task<std::string> sha256(leat::ReadableStream auto stream) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(state && EVP_DigestInit_ex(state.get(), EVP_sha256(), nullptr) == 1);
  std::vector<char> room(std::size_t{64} * 1024);
  while (const std::size_t size = co_await stream.read(room)) {
    check(EVP_DigestUpdate(state.get(), room.data(), size) == 1);
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  check(EVP_DigestFinal_ex(state.get(), digest.data(), nullptr) == 1);
  co_return fmt::format("{:02x}", fmt::join(digest, ""));
}

leat::Task<std::string> sha256_of(std::string path) {
  if (path == "-") co_return co_await sha256(leat::standard_input());
  co_return co_await sha256(co_await leat::File::open(path));
}

leat::Task<Sum> hash_file(std::string path) {
  auto digest = co_await leat::attempt(sha256_of(path));
  co_return Sum{std::move(path), std::move(digest)};
}

/// A name that would break the line is escaped, and a backslash in front says so.
std::string format_line(const Sum& sum) {
  std::string name;
  for (const char c : sum.path) {
    if (c == '\\' || c == '\n' || c == '\r') name += '\\';
    name += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return fmt::format("{}{}  {}\n", name == sum.path ? "" : "\\", *sum.digest, name);
}

/// A directory's files and directories, in order. Links are left out, so no walk goes in circles.
std::vector<fs::directory_entry> list(const fs::path& directory) {
  std::vector<fs::directory_entry> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.is_symlink()) continue;
    if (entry.is_regular_file() || entry.is_directory()) entries.push_back(entry);
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

class Checksum {
 public:
  leat::Task<> run(std::vector<std::string> paths) {
    hash_.set_next(print_);
    leat::Supervisor supervisor(hash_, print_);
    co_await supervisor.run([&]() -> leat::Task<> {
      for (const std::string& path : paths) {
        std::error_code left_to_open;
        co_await visit(path, path != "-" && fs::is_directory(path, left_to_open));
      }
    });
    co_await out_.flush();
    if (failures_ > 0) throw std::runtime_error(fmt::format("unreadable paths: {}", failures_));
  }

 private:
  leat::Task<> visit(std::string path, bool is_directory) {
    if (!is_directory) co_return co_await hash_.inject(std::move(path));
    // The kernel has no asynchronous way to list a directory.
    const auto entries = co_await leat::attempt(leat::blocking(list, fs::path(path)));
    if (!entries) co_return report(path, entries.error());
    for (const auto& entry : *entries) co_await visit(entry.path(), entry.is_directory());
  }

  leat::Task<> print(Sum sum) {
    if (!sum.digest) co_return report(sum.path, sum.digest.error());
    const std::string line = format_line(sum);
    co_await out_.write(line);
  }

  void report(const std::string& path, std::error_code error) {
    leat::log::error("{}: {}", path, error.message());
    ++failures_;
  }

  std::size_t failures_ = 0;
  leat::Writer out_{leat::standard_output()};
  leat::Stage<std::string, Sum> hash_{
      {.name = "hash", .runs_on = leat::RunsOn::all_loops, .ordered = true}, hash_file};
  leat::Stage<Sum> print_{{.name = "print", .max_workers = 1},
                          [this](Sum sum) { return print(std::move(sum)); }};
};

leat::Task<> checksum(std::vector<std::string> paths) {
  Checksum job;
  co_await job.run(std::move(paths));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Prints the SHA-256 of files, as sha256sum does.");
  std::vector<std::string> paths;
  program.add_paths(paths,
                    "The other arguments are files, or directories to walk without following "
                    "links.\nWith none, or with -, it reads standard input.");
  return program.run(argc, argv, [&] {
    if (paths.empty()) paths.emplace_back("-");
    if (std::count(paths.begin(), paths.end(), "-") > 1) {
      throw std::invalid_argument("standard input can be read only once");
    }
    return leat::run_main({.threads = leat::core_count()}, checksum, paths);
  });
}
