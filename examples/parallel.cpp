// Runs a command for each line of its input, as many at a time as prove to be fastest, and prints
// what they print in the order of the lines. Empty lines are skipped, as by xargs.
//
//     find /usr/include -type f | parallel sha256sum

#include <unistd.h>

#include <chrono>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"

namespace {

/// One line on standard error, if that is a terminal.
class ProgressBar {
 public:
  void count_job() { ++jobs_; }
  void count_done() { ++done_; }
  void note_last_job() { knows_total_ = true; }

  leat::Task<> keep_drawing() {
    while (true) {
      co_await leat::sleep(is_on_terminal_ ? std::chrono::milliseconds(100)
                                           : leat::Duration::max());
      constexpr std::size_t width = 30;
      const std::string bar(jobs_ == 0 ? 0 : width * done_ / jobs_, '#');
      const auto turn = co_await screen_.lock();
      is_shown_ = true;
      co_await errors_.write(fmt::format("\r[{:<{}}] {}/{}{}\x1b[K", bar, width, done_, jobs_,
                                         knows_total_ ? "" : "+"));
    }
  }

  /// Takes the bar off the screen for as long as the result lives.
  leat::Task<leat::Mutex::Guard> hide() {
    auto turn = co_await screen_.lock();
    if (std::exchange(is_shown_, false)) co_await errors_.write("\r\x1b[K");
    co_return turn;
  }

 private:
  bool is_on_terminal_ = isatty(STDERR_FILENO) == 1;
  leat::PipeStream errors_ = leat::standard_error();
  leat::Mutex screen_;
  std::size_t jobs_ = 0;
  std::size_t done_ = 0;
  bool knows_total_ = false;
  bool is_shown_ = false;
};

class Parallel {
 public:
  explicit Parallel(const std::vector<std::string>& words) : command_(words.front()) {
    command_.args(std::span(words).subspan(1)).check(false);
    run_.set_next(print_);
  }

  leat::Task<> run() {
    leat::Supervisor supervisor(run_, print_);
    co_await leat::when_any(supervisor.run([this] { return read_jobs(); }), bar_.keep_drawing());
    const auto hidden = co_await bar_.hide();
    if (failures_ > 0) throw std::runtime_error(fmt::format("failed commands: {}", failures_));
  }

 private:
  leat::Task<> read_jobs() {
    auto lines = leat::lines(leat::standard_input());
    while (auto line = co_await lines.next()) {
      if (line->empty()) continue;
      bar_.count_job();
      co_await run_.inject(std::move(*line));
    }
    bar_.note_last_job();
  }

  leat::Task<> print(leat::CommandResult result) {
    bar_.count_done();
    if (result.status != 0) ++failures_;
    const auto hidden = co_await bar_.hide();
    co_await output_.write(result.out);
    co_await errors_.write(result.err);
  }

  leat::Command command_;
  std::size_t failures_ = 0;
  ProgressBar bar_;
  leat::PipeStream output_ = leat::standard_output();
  leat::PipeStream errors_ = leat::standard_error();
  leat::Stage<std::string, leat::CommandResult> run_{
      {.name = "run", .ordered = true},
      [this](const std::string& line) { return leat::Command(command_).arg(line).run(); }};
  leat::Stage<leat::CommandResult> print_{
      {.name = "print", .max_workers = 1},
      [this](leat::CommandResult result) { return print(std::move(result)); }};
};

leat::Task<> parallel(std::vector<std::string> words) {
  Parallel job(words);
  co_await job.run();
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Runs a command for each line of standard input.");
  std::vector<std::string> words;
  program.add_command(
      words, "Usage: parallel COMMAND [ARGUMENT...]\nThe line is the command's last argument.");
  return program.run(argc, argv, [&] { return leat::run_main(parallel, words); });
}
