#pragma once

// Turns the text of a log into the rows that log_shipper posts. A line of a log is
// "2027-01-31T09:30:00Z KEY any text".

#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <regex>
#include <string>

#include <leat/http/url.hpp>
#include <leat/io.hpp>

namespace logs {

namespace fs = std::filesystem;

/// A row for the endpoint, or else the position in a log that the rows so far have reached.
struct Record {
  std::string row{};
  std::string log{};
  std::uint64_t position = 0;

  [[nodiscard]] std::size_t weight() const { return row.size() + log.size() + 1; }
};

/// The folder in which a run leaves what the next one needs, and what it could not ship.
struct State {
  fs::path folder;
  leat::File dead_letters;

  leat::Task<> set_aside(std::string origin, std::string text) {
    co_await dead_letters.write(fmt::format("{:?}\t{:?}\n", origin, text));
  }

  /// How much of `log` an earlier run has shipped.
  [[nodiscard]] std::uint64_t checkpoint_of(const std::string& log) const {
    std::uint64_t position = 0;
    std::ifstream(folder / log) >> position;
    return position;
  }

  leat::Task<> save_checkpoint(const Record& reached) {
    co_await dead_letters.sync();
    co_await leat::File::save(folder / reached.log, std::to_string(reached.position));
  }
};

/// A log keeps this name when it is rotated to "app.log.1.gz", and the next "app.log" gets another.
inline std::string name_of(const fs::path& path, const std::string& first_entry) {
  const std::string file = leat::http::Url::escape(path.filename().string());
  const auto sum =
      crc32_z(0, reinterpret_cast<const Bytef*>(first_entry.data()), first_entry.size());
  return fmt::format("{:.200}#{:08x}", file.substr(0, file.rfind(".log")), sum);
}

/// Gives "MINUTE KEY", or nothing for another form, such as lines that end in CR alone.
inline std::string window_of(const std::string& line) {
  static const std::regex form(
      R"((\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)[:.,\d]{0,16}(Z|[+-][:\d]{2,5})?\s{1,99}(\S{1,99})\s)");
  std::smatch parts;
  const bool fits = std::regex_search(line, parts, form, std::regex_constants::match_continuous);
  return fits && line.find('\r') == std::string::npos ? parts.format("$1T$2$3 $4") : "";
}

/// Gives the lines past the log's checkpoint and, after each 1,000, their counts and the position.
/// Every run counts from the start of the log, so that a count keeps its id.
inline leat::Generator<Record> read(fs::path path, leat::PipeStream& text, State& state) {
  leat::Reader in(text);
  std::string log;
  std::uint64_t checkpoint = 0;
  std::uint64_t number = 0;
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
        checkpoint = state.checkpoint_of(log);
      }
      if (!window.empty()) ++counts[window];
      if (in.position() <= checkpoint || line->find_first_not_of(" \t") == line->npos) continue;
      if (window.empty()) {
        const std::string fault = fmt::format("line {} is not TIME KEY TEXT: {}", number, *line);
        co_await state.set_aside(path, fault);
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

}  // namespace logs
