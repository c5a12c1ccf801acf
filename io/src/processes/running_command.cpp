#include "running_command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/simulate.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail {
namespace {

/// As `Command` and `Process` call them.
constexpr std::array<std::string_view, 3> stream_names{"input", "output", "errors"};

/// How much of a captured stream is kept when there is a body, and so only a failure shows it.
constexpr std::size_t tail_size = 4096;

/// A process that SIGKILL has not ended by then is stuck in the kernel.
constexpr std::chrono::seconds time_to_die{1};

/// How often a child that has ended, and whose streams have not, is looked at.
constexpr std::chrono::milliseconds daemon_check_interval{500};

constexpr std::array<std::size_t, 2> output_fds{STDOUT_FILENO, STDERR_FILENO};

std::shared_ptr<OpenFile> copy_for_child(int fd, std::string_view name) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) errno_error("pass on", name).raise();
  return own(copy);
}

std::shared_ptr<OpenFile> take_for_child(std::shared_ptr<OpenFile> file, std::string_view name) {
  return file->fd > STDERR_FILENO ? std::move(file) : copy_for_child(file->fd, name);
}

}  // namespace

RunningCommand::RunningCommand(CommandSpec spec, Body body)
    : spec_(std::move(spec)), body_(std::move(body)) {
  if (is_simulated())
    fail(Errc::misuse, fmt::format("start {} (simulate has no processes)", program()));
  if (!spec_.streams[STDOUT_FILENO]) {
    spec_.streams[STDOUT_FILENO] = body_ ? Stdio::pipe : Stdio::capture;
  }
  for (std::size_t fd = 0; fd < pipes_.size(); ++fd) {
    if (body_ || kind_of(fd) != Stdio::pipe) continue;
    fail(Errc::misuse, fmt::format("nobody would use the pipe for the {} of {} (give run a body)",
                                   stream_names[fd], program()));
  }
}

Task<CommandResult> RunningCommand::run() {
  co_return co_await finally(run_to_end(), stop());
}

void RunningCommand::require_pipe(std::size_t fd) const {
  if (kind_of(fd) != Stdio::pipe) {
    fail(Errc::misuse, fmt::format("{0} has no pipe for its {1} (write .{1}(leat::Stdio::pipe))",
                                   program(), stream_names[fd]));
  }
}

PipeStream& RunningCommand::lend_input() {
  require_pipe(STDIN_FILENO);
  return pipes_[STDIN_FILENO];
}

PipeStream& RunningCommand::lend_output(std::size_t fd) {
  require_pipe(fd);
  if (PipeStream* const stream = offers_[fd]->claim()) return *stream;
  fail(Errc::too_large,
       fmt::format("keep the {} of {} until it was asked for (max_capture is {} bytes)",
                   stream_names[fd], program(), spec_.max_capture));
}

Task<int> RunningCommand::wait_for_status() {
  ++waits_for_status_;
  const OnExit done([this] { --waits_for_status_; });
  const ChildEnding ending = co_await child_->wait();
  co_return ending.status;
}

void RunningCommand::signal(int number) {
  if (!child_->signal(number)) errno_error("send a signal to", program()).raise();
  sent_signals_.set(static_cast<std::size_t>(number));
}

Task<CommandResult> RunningCommand::run_to_end() {
  co_await start();
  CommandResult result;
  co_await when_any(serve_streams(result), stop_child_if_input_is_cut(),
                    close_outputs_left_to_daemons());
  if (was_told_to_stop_) {
    fail(Errc::truncated,
         fmt::format("write the input of {} (it stopped part of the way)", program()));
  }
  if (spec_.checks_status && !is_expected(result.status))
    throw CommandFailed(program(), std::move(result));
  child_->reap();
  complete_ = true;
  co_return std::move(result);
}

Task<> RunningCommand::serve_streams(CommandResult& result) {
  co_await when_all(feed_input(), run_body(), read_output(STDOUT_FILENO, result.out),
                    read_output(STDERR_FILENO, result.err));
  const ChildEnding ending = co_await child_->wait();
  result.status = ending.status;
  result.signal = ending.signal;
}

// It does not fail the run itself, since that could hide the failure that has cut the input.
Task<> RunningCommand::stop_child_if_input_is_cut() {
  if (pipe_ends_[STDIN_FILENO]) {
    co_await pipe_ends_[STDIN_FILENO]->wait_until_cut();
    tell_to_stop();
    co_await sleep(spec_.grace);
    kill();
  }
  co_await sleep(Duration::max());
}

// A daemon that has inherited a stream would otherwise hold the run up for as long as it lives.
Task<> RunningCommand::close_outputs_left_to_daemons() {
  // Without a group, a daemon cannot be told from a job whose output is still to come.
  co_await sleep(child_->leads_group() ? Duration(daemon_check_interval) : Duration::max());
  co_await child_->wait();
  co_await child_->wait_for_group_without_reaping(daemon_check_interval);
  while (true) {
    for (const std::size_t fd : output_fds) {
      const bool is_read_here = !offers_[fd] || !offers_[fd]->source_is_for_body();
      // Once the pipe is empty, all that the group wrote has been read.
      if (is_read_here && !has_event(pipes_[fd].native_handle(), POLLIN)) pipes_[fd].close();
    }
    co_await sleep(daemon_check_interval);
  }
}

Task<> RunningCommand::start() {
  ChildStreams streams;
  for (std::size_t fd = 0; fd < streams.size(); ++fd) streams[fd] = open_stream(fd, streams);
  // In a group of its own, a child would be stopped for reading from the terminal.
  const bool has_terminal = std::any_of(streams.begin(), streams.end(),
                                        [](const auto& file) { return isatty(file->fd) == 1; });
  const ProcessGroup group = has_terminal ? ProcessGroup::ours : ProcessGroup::its_own;
  const pid_t id = co_await blocking(spawn_process, std::cref(spec_), std::cref(streams), group);
  child_.emplace(id, group);
}

std::shared_ptr<OpenFile> RunningCommand::open_stream(std::size_t fd, const ChildStreams& earlier) {
  const std::string name = fmt::format("the {} of {}", stream_names[fd], program());
  const StreamSpec& stream = *spec_.streams[fd];
  if (stream.kind == Stdio::output) return earlier[STDOUT_FILENO];
  const bool child_reads = fd == STDIN_FILENO;
  if (const Resource* const borrowed = stream.borrowed) {
    if (borrowed->is_open()) borrowed->descriptor()->share_with_child(child_reads);
    return copy_for_child(borrowed->native_handle(), name);
  }
  if (stream.kind == Stdio::inherit) return copy_for_child(static_cast<int>(fd), name);
  if (stream.kind == Stdio::null) {
    const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0) errno_error("open /dev/null for", name).raise();
    return take_for_child(own(null), name);
  }

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) errno_error("make a pipe for", name).raise();
  auto [read_end, write_end] = wrap_both(ends[0], ends[1], name);
  Handle& ours = child_reads ? write_end : read_end;
  std::shared_ptr<OpenFile> theirs =
      take_for_child((child_reads ? read_end : write_end)->file(), name);
  if (stream.kind == Stdio::pipe) {
    if (child_reads) {
      ours->ending = Descriptor::Ending::undeclared;
      input_file_ = ours->file();
    } else {
      offers_[fd].emplace(pipes_[fd], theirs, spec_.max_capture);
    }
    ours->child_pipe = pipe_ends_[fd] = std::make_shared<ChildPipe>();
  }
  pipes_[fd] = PipeStream(std::move(ours));
  return theirs;
}

Task<> RunningCommand::feed_input() {
  if (!spec_.input_text) co_return;
  PipeStream& input = pipes_[STDIN_FILENO];
  const Result<> written = co_await attempt(input.write(*spec_.input_text));
  // Whether it matters that the child stopped reading is for its status to say.
  if (!written && written.error() != std::errc::broken_pipe) written.failure().raise();
  input.close();
}

Task<> RunningCommand::read_output(std::size_t fd, std::string& captured) {
  if (!offers_[fd]) return capture(fd, captured);
  return offers_[fd]->run([this] { return body_waits_for_child(); });
}

Task<> RunningCommand::capture(std::size_t fd, std::string& into) {
  if (kind_of(fd) != Stdio::capture) co_return;
  while (true) {
    const Buffer bytes = co_await receive_until_closed(pipes_[fd]);
    if (bytes.empty()) co_return;
    if (!body_ && bytes.size() > spec_.max_capture - into.size()) {
      fail(Errc::too_large, fmt::format("capture the {} of {} (max_capture is {} bytes)",
                                        stream_names[fd], program(), spec_.max_capture));
    }
    into += bytes.view();
    if (body_ && into.size() > tail_size) into.erase(0, into.size() - tail_size);
  }
}

Task<> RunningCommand::run_body() {
  if (!body_) co_return;
  Process process(*this);
  co_await body_(process);
  // A body can return although it has been cancelled, and then the input must stay open.
  co_await Checkpoint();

  // Not `close`, which would declare it whole even after a write that stopped part of the way.
  if (kind_of(STDIN_FILENO) == Stdio::pipe) pipes_[STDIN_FILENO] = {};
  for (std::optional<OfferedOutput>& offer : offers_) {
    if (offer) offer->end_offer();
  }
}

bool RunningCommand::body_waits_for_child() const noexcept {
  // A body that reads one output waits for a child that is stuck on the other.
  const auto is_read = [](const auto& offer) { return offer && offer->is_claimed(); };
  if (waits_for_status_ > 0 || std::any_of(offers_.begin(), offers_.end(), is_read)) return true;
  const std::shared_ptr<OpenFile> input = input_file_.lock();
  return input && !has_event(input->fd, POLLOUT);
}

bool RunningCommand::is_expected(int status) const noexcept {
  // By the status, since that is how a shell passes on the signal that ended its own child.
  const int number = status - 128;
  // A SIGPIPE that the body has not caused comes from the child's own pipes or sockets.
  const auto was_left_unread = [this](std::size_t fd) {
    return offers_[fd] && offers_[fd]->is_claimed() && pipe_ends_[fd]->ended_first();
  };
  if (number == SIGPIPE && (was_left_unread(STDOUT_FILENO) || was_left_unread(STDERR_FILENO))) {
    return true;
  }
  return status == 0 ||
         (number > 0 && number < NSIG && sent_signals_[static_cast<std::size_t>(number)]);
}

void RunningCommand::tell_to_stop() noexcept {
  if (std::exchange(was_told_to_stop_, true)) return;
  child_->signal(SIGTERM);
  // A process that has been stopped would not see it.
  child_->signal(SIGCONT);
}

void RunningCommand::kill() noexcept {
  child_->signal(SIGKILL);
  // A child that has become another user takes no signal, and only the end of its pipes can still
  // end it.
  pipe_ends_[STDIN_FILENO].reset();
}

Task<> RunningCommand::stop() {
  if (!child_ || complete_) co_return;
  tell_to_stop();
  // The child may write as it cleans up, and a full pipe would hold it up.
  const auto orderly = co_await attempt(
      timeout(spec_.grace, when_any(child_->wait_for_group(), discard_outputs_for_ever())));
  if (orderly && !orderly->timed_out()) co_return;

  kill();
  for (PipeStream& pipe : pipes_) pipe.close();
  co_await child_->wait_and_reap();
  co_await timeout(time_to_die, child_->wait_for_group());
}

Task<> RunningCommand::discard_outputs_for_ever() {
  co_await when_all(discard_all_of(pipes_[STDOUT_FILENO]), discard_all_of(pipes_[STDERR_FILENO]));
  co_await sleep(Duration::max());
}

}  // namespace leat::detail
