#pragma once

#include <array>
#include <bitset>
#include <csignal>
#include <functional>
#include <optional>
#include <string>

#include <leat/io/command.hpp>

#include "child.hpp"
#include "child_pipe.hpp"
#include "offered_output.hpp"

namespace leat::detail {

/// One run of a command: its child, this side of its pipes, and the order in which they end.
class RunningCommand {
 public:
  using Body = std::function<Task<>(Process&)>;

  /// `body` may be empty.
  RunningCommand(CommandSpec spec, Body body);

  Task<CommandResult> run();

  // For `Process`.
  ChildProcess& child() noexcept { return *child_; }
  PipeStream& lend_input();
  PipeStream& lend_output(std::size_t fd);
  Task<int> wait_for_status();
  void signal(int number);

 private:
  [[nodiscard]] const std::string& program() const noexcept { return spec_.arguments.front(); }
  [[nodiscard]] Stdio kind_of(std::size_t fd) const noexcept { return spec_.streams[fd]->kind; }

  void require_pipe(std::size_t fd) const;

  Task<CommandResult> run_to_end();
  Task<> start();
  std::shared_ptr<OpenFile> open_stream(std::size_t fd, const ChildStreams& earlier);

  /// Serves the child's streams, and then waits for its status.
  Task<> serve_streams(CommandResult& result);
  // These run beside that, and never return.
  Task<> stop_child_if_input_is_cut();
  Task<> close_outputs_left_to_daemons();

  // These run side by side.
  Task<> feed_input();
  Task<> run_body();
  Task<> read_output(std::size_t fd, std::string& captured);

  Task<> capture(std::size_t fd, std::string& into);
  [[nodiscard]] bool body_waits_for_child() const noexcept;
  [[nodiscard]] bool is_expected(int status) const noexcept;
  void tell_to_stop() noexcept;
  void kill() noexcept;
  /// Ends the child and its group, unless the run is complete.
  Task<> stop();
  Task<> discard_outputs_for_ever();

  CommandSpec spec_;
  Body body_;
  /// By the child's descriptor. Before the child, so that they are closed after it has gone.
  std::array<PipeStream, 3> pipes_;
  /// Null for the streams that are no pipes of the body's.
  std::array<std::shared_ptr<ChildPipe>, 3> pipe_ends_;
  /// Empty for the streams that are no pipes from the child to the body.
  std::array<std::optional<OfferedOutput>, 3> offers_;
  /// This side of the input's pipe, wherever the body has moved it.
  std::weak_ptr<OpenFile> input_file_;
  std::size_t waits_for_status_ = 0;
  /// The signals that the body has sent.
  std::bitset<NSIG> sent_signals_;
  std::optional<ChildProcess> child_;
  bool was_told_to_stop_ = false;
  bool complete_ = false;
};

}  // namespace leat::detail
