// Ships the plain and gzip logs in a folder to a bulk HTTP endpoint, with counts of each key in
// each minute. A line is "2027-01-31T09:30:00Z KEY any text".
//
// It may be killed at any moment. The next run repeats what came after the last checkpoint, with
// the same ids, so an endpoint that stores rows by id has exact lines and counts.

#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <regex>

#include <leat/http.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"

namespace {

using namespace std::chrono_literals;
using leat::Task;
namespace fs = std::filesystem;

/// A row for the endpoint, or else the position in a log that the rows so far have reached.
struct Record {
  std::string row{}, log{};
  std::uint64_t position = 0;
  [[nodiscard]] std::size_t weight() const { return row.size() + log.size() + 1; }
};

/// A log keeps this name when it is rotated to "app.log.1.gz", and the next "app.log" gets another.
std::string name_of(const fs::path& path, const std::string& first_entry) {
  const std::string file = leat::http::Url::escape(path.filename().string());
  const auto sum =
      crc32_z(0, reinterpret_cast<const Bytef*>(first_entry.data()), first_entry.size());
  return fmt::format("{:.200}#{:08x}", file.substr(0, file.rfind(".log")), sum);
}

/// Gives "MINUTE KEY", or nothing for another form, such as lines that end in CR alone.
std::string window_of(const std::string& line) {
  static const std::regex form(
      R"((\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)[:.,\d]{0,16}(Z|[+-][:\d]{2,5})?\s{1,99}(\S{1,99})\s)");
  std::smatch parts;
  const bool fits = std::regex_search(line, parts, form, std::regex_constants::match_continuous);
  return fits && line.find('\r') == std::string::npos ? parts.format("$1T$2$3 $4") : "";
}

class Shipper {
 public:
  Shipper(const std::string& url, fs::path state) : url_(url), state_(std::move(state)) {}

  Task<> ship_folder(fs::path folder) {
    fs::create_directories(state_);
    const std::string letters = state_ / "dead_letters";
    dead_ = co_await leat::File::open(letters, leat::OpenMode::append);
    const std::uint64_t earlier = dead_.size();
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      if (!file.is_regular_file()) continue;
      const leat::Command unzip("gzip", "-dcf", "--", file.path());  // -f passes plain text on.
      const auto shipped = co_await leat::attempt(
          unzip.run([&](leat::Process& gzip) { return ship(read(file, gzip.output())); }));
      if (shipped) continue;
      if (shipped.error() != leat::Errc::command_failed) shipped.failure().raise();
      co_await set_aside(file.path(), shipped.message());
    }
    if (dead_.size() > earlier) throw std::runtime_error("not all was shipped: see " + letters);
  }

 private:
  /// Being ordered, `store` passes a position on only once all before it is stored or set aside.
  /// With a second attempt, it splits a batch that is refused until the bad row is alone.
  Task<leat::Report> ship(leat::Generator<Record> records) {
    return leat::pipeline(std::move(records), {.progress = true})
        .then({.name = "store", .capacity = 4000, .ordered = true, .retry = {.attempts = 2}},
              leat::batched({.size = 500, .linger = 50ms, .bytes = 1 << 20},
                            [this](std::span<Record> batch) { return store(batch); }))
        .then({.name = "checkpoint", .ordered = true},
              [this](const Record& at) { return save(at); })
        .run();
  }

  /// Every run counts from the start, in blocks of 1,000 lines, so that a count keeps its id.
  leat::Generator<Record> read(fs::path path, leat::PipeStream& stream) {
    leat::Reader in(stream);
    std::string log;
    std::uint64_t checkpoint = 0, number = 0;
    std::optional<std::string> line;
    do {
      const std::uint64_t block_end = number + 1000;
      std::map<std::string, int> counts;
      while (number < block_end) {
        auto next = co_await leat::attempt(in.read_line());
        line = next.error() == leat::Errc::too_large ? "(over 4 MiB)" : *std::move(next);
        if (!line) break;
        ++number;
        const std::string window = window_of(*line);
        if (!window.empty() && log.empty()) {
          log = name_of(path, *line);
          std::ifstream(state_ / log) >> checkpoint;
        }
        if (!window.empty()) ++counts[window];
        if (in.position() <= checkpoint || line->find_first_not_of(" \t") == line->npos) continue;
        if (window.empty()) {
          co_await set_aside(path, fmt::format("line {} is not TIME KEY TEXT: {}", number, *line));
        } else {
          co_yield Record{fmt::format("{}:{}\t{}", log, number, *line)};
        }
      }
      if (log.empty() || in.position() <= checkpoint) continue;
      for (const auto& [window, count] : counts) {
        co_yield Record{fmt::format("{} {} {}\t{}", log, block_end, window, count)};
      }
      co_yield Record{.log = log, .position = in.position()};
    } while (line);
  }

  /// Posts the rows, and passes the positions on.
  Task<std::vector<Record>> store(std::span<Record> batch) {
    std::string body;
    std::vector<Record> positions;
    for (const Record& record : batch) {
      if (record.row.empty()) positions.push_back(record);
      if (!record.row.empty()) body += record.row + '\n';
    }
    if (body.empty()) co_return positions;
    // The client does not know that this POST is safe to repeat, so `check` would not say "later".
    const auto response = co_await leat::attempt(web_.post(url_, std::move(body)));
    if (!response) leat::log::warning("{}; trying again", response.message());
    const int status = response ? response->status() : 503;
    if (status == 429 || status >= 500) throw leat::Overloaded("the endpoint is busy or down");
    if (batch.size() == 1 && (status == 400 || status == 413 || status == 422)) {
      co_await set_aside(fmt::format("status {}", status), batch.front().row);
    } else {
      response->check();
    }
    co_return positions;
  }

  Task<> set_aside(std::string origin, std::string text) {
    co_await dead_.write(fmt::format("{:?}\t{:?}\n", origin, text));
  }

  Task<> save(const Record& reached) {
    co_await dead_.sync();
    co_await leat::File::save(state_ / reached.log, std::to_string(reached.position));
  }

  leat::http::Url url_;
  fs::path state_;
  leat::http::Client web_;
  leat::File dead_;
};

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Ships the logs in a folder, and counts of their keys, over HTTP.");
  std::string folder, url = "http://localhost:7000/bulk", state = "log_shipper.state";
  program.add("DIR", folder, "The folder of plain and gzip logs");
  program.add("--url", url, "Where to post rows of ID, a tab and a value");
  program.add("--state", state, "The folder for checkpoints and dead letters");
  return program.run(argc, argv, [&] {
    Shipper shipper(url, state);
    return leat::run_main([&] { return shipper.ship_folder(folder); });
  });
}
