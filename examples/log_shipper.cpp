// Ships the plain and gzip logs in a folder to a bulk HTTP endpoint, with counts of each key in
// each minute. This file is the pipeline, and logs/records.hpp knows what is in a log.
//
// It may be killed at any moment. The next run repeats what came after the last checkpoint, with
// the same ids, so an endpoint that stores rows by id has exact lines and counts.

#include <leat/http.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"
#include "logs/records.hpp"

namespace {

using namespace std::chrono_literals;
using leat::Task;
using logs::Record;
namespace fs = std::filesystem;

class Shipper {
 public:
  Shipper(const std::string& url, logs::State& state) : url_(url), state_(state) {}

  /// Being ordered, `store` passes a position on only once all before it is stored or set aside.
  /// With a second attempt, it splits a batch that is refused until the bad row is alone.
  Task<leat::Report> ship(leat::Generator<Record> records) {
    return leat::pipeline(std::move(records), {.progress = true})
        .then({.name = "store", .capacity = 4000, .ordered = true, .retry = {.attempts = 2}},
              leat::batched({.size = 500, .linger = 50ms, .bytes = 1 << 20},
                            [this](std::span<Record> batch) { return store(batch); }))
        .then({.name = "checkpoint", .ordered = true},
              [this](const Record& reached) { return state_.save_checkpoint(reached); })
        .run();
  }

 private:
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
      co_await state_.set_aside(fmt::format("status {}", status), batch.front().row);
    } else {
      response->check();
    }
    co_return positions;
  }

  leat::http::Url url_;
  logs::State& state_;
  leat::http::Client web_;
};

Task<> ship_folder(fs::path folder, std::string url, fs::path state_folder) {
  fs::create_directories(state_folder);
  const std::string letters = state_folder / "dead_letters";
  leat::File dead_letters = co_await leat::File::open(letters, leat::OpenMode::append);
  const std::uint64_t earlier = dead_letters.size();
  logs::State state{state_folder, std::move(dead_letters)};
  Shipper shipper(url, state);
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (!file.is_regular_file()) continue;
    const leat::Command unzip("gzip", "-dcf", "--", file.path());  // -f passes plain text on.
    const auto shipped = co_await leat::attempt(unzip.run(
        [&](leat::Process& gzip) { return shipper.ship(logs::read(file, gzip.output(), state)); }));
    if (shipped) continue;
    if (shipped.error() != leat::Errc::command_failed) shipped.failure().raise();
    co_await state.set_aside(file.path(), shipped.message());
  }
  if (state.dead_letters.size() > earlier) {
    throw std::runtime_error("not all was shipped: see " + letters);
  }
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Ships the logs in a folder, and counts of their keys, over HTTP.");
  std::string folder, url = "http://localhost:7000/bulk", state = "log_shipper.state";
  program.add("DIR", folder, "The folder of plain and gzip logs");
  program.add("--url", url, "Where to post rows of ID, a tab and a value");
  program.add("--state", state, "The folder for checkpoints and dead letters");
  return program.run(argc, argv, [&] { return leat::run_main(ship_folder, folder, url, state); });
}
