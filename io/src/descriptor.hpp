#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/detail/request.hpp>
#include <leat/io/resource.hpp>
#include <leat/runtime/detail/loop_tie.hpp>

namespace leat::detail {

/// Owns a file descriptor.
struct OpenFile {
  /// A listener's `shutdown` cuts a connection's input off from any thread, unless it is closing.
  enum class State : std::uint8_t { open, cut_off, closing };

  explicit OpenFile(int number) noexcept : fd(number) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  /// False if it has left that state already.
  bool leave_open_state(State next) noexcept {
    State expected = State::open;
    return state.compare_exchange_strong(expected, next);
  }
  [[nodiscard]] bool input_is_cut_off() const noexcept { return state == State::cut_off; }
  /// Counts it among the `accepted_connections` until it is closed.
  void count_as_accepted() noexcept;

  const int fd;
  std::atomic<State> state{State::open};
  /// Whether it is a connection that `serve` has accepted.
  bool is_served = false;
  /// Whether a child process was given it, and whether as its input. It may still be in use there.
  bool is_shared = false;
  bool input_is_shared = false;
  /// Whether `File::open` may have made the file, and its folder has not been synced since.
  bool may_be_new = false;

 private:
  bool is_accepted_ = false;
};

/// Takes over `fd`, even if there is no memory to do it with.
std::shared_ptr<OpenFile> own(int fd);

class ChildPipe;

/// A file descriptor, and the requests that wait on it.
class Descriptor {
 public:
  enum class Kind : std::uint8_t {
    tcp,
    socket,  ///< Any other socket.
    file,    ///< Always "ready", and yet it may wait for a disk.
    device,  ///< A pipe, a terminal, and whatever else can be polled.
  };

  /// What the peer is to make of the end of this stream.
  enum class Ending : std::uint8_t {
    none,        ///< It is no connection, and is simply closed.
    undeclared,  ///< That depends on why it is destroyed.
    whole,
    part,
  };

  /// `file` is null for a descriptor that is borrowed.
  Descriptor(Kind of_kind, int number, std::shared_ptr<OpenFile> file) noexcept
      : fd(number), kind(of_kind), file_(std::move(file)) {}

  [[nodiscard]] bool is_socket() const noexcept { return kind <= Kind::socket; }
  [[nodiscard]] bool closed() const noexcept { return closed_; }
  [[nodiscard]] const std::shared_ptr<OpenFile>& file() const noexcept { return file_; }
  [[nodiscard]] bool input_is_cut_off() const noexcept {
    return file_ && file_->input_is_cut_off();
  }

  /// What errors call it: its name, or else its address.
  [[nodiscard]] std::string target() const { return name ? *name : address.to_string(); }
  void set_name(std::string_view text) { name = std::make_unique<std::string>(text); }

  /// Says what the stream is, unless that is settled.
  void declare(Ending what) noexcept {
    if (ending == Ending::undeclared) ending = what;
  }

  /// Readies it for a child process, which expects its standard streams to block.
  void share_with_child(bool as_input) noexcept;
  /// Finds out how the kernel will treat reads and writes.
  void read_flags() noexcept;

  void close() noexcept;
  /// Closes it, and frees it once no request is left.
  void release() noexcept;

  /// Adds `request` to its queue. True if its turn has come.
  bool enter(Request& request) noexcept;
  /// Takes `request` out, and gives the next their turns. It may free this.
  void leave(Request& request) noexcept;

  const int fd;
  const Kind kind;
  Ending ending = Ending::none;
  /// Only a descriptor from `wrap` can be one.
  bool is_terminal = false;
  /// Whether every write goes to the end of the file.
  bool appends = false;
  /// Whether it was inherited or adopted. Others may share its flags, so they are never changed.
  bool is_foreign = false;
  /// Whether `O_NONBLOCK` is off.
  bool blocks = false;
  /// Whether it is a terminal that blocks. Being writable then promises room for only one byte.
  bool writes_may_wait = false;
  /// Whether `RWF_NOWAIT` is worth trying, and whether it has been seen to work.
  bool nowait_works = true;
  bool nowait_is_proven = false;
  /// Whether `RWF_NOSIGNAL` is worth trying with it.
  bool nosignal_works = true;
  /// Whether a cancelled or failed write has left a part of its bytes in the stream.
  bool torn = false;
  /// For io_uring: whether the latest read emptied the socket.
  bool drained = false;
  /// For io_uring: whether the latest read took a block or more, and seems to have left input.
  bool has_backlog = false;
  /// The peer of a TCP connection, or what a listener or a UDP socket is bound to.
  Address address;
  std::unique_ptr<std::string> name;
  /// The epoll instance that watches it, if one does.
  std::shared_ptr<OpenFile> watcher;
  /// Null unless it is a pipe that a command lends to its body.
  std::shared_ptr<ChildPipe> child_pipe;

 private:
  List<Request>& queue_of(const Request& request) noexcept;
  [[nodiscard]] bool idle() const noexcept;
  void check_loop() noexcept;
  void let_go_of_file() noexcept;

  bool closed_ = false;
  bool released_ = false;
  LoopTie tie_;
  std::shared_ptr<OpenFile> file_;
  List<Request> reads_;
  List<Request> writes_;
  /// These do not take turns.
  List<Request> others_;
};

/// Wraps a new descriptor that does not block.
Handle make_handle(Descriptor::Kind kind, int fd);

enum class Ownership : bool { borrowed, owned };

/// Wraps a descriptor that comes from outside, finding out what it is.
Handle wrap(int fd, Ownership ownership, std::string_view name);

/// Wraps two new descriptors, and leaves neither open if that fails.
std::pair<Handle, Handle> wrap_both(int first, int second, std::string_view name);

/// The `fd` of a descriptor that is open. Otherwise it fails with `Errc::closed`.
int fd_for(std::string_view call, const Descriptor* descriptor);

inline std::error_code system_code(int number) noexcept {
  return {number, std::system_category()};
}

/// What `errno` says, about `call` on `target`.
Error errno_error(std::string_view call, std::string_view target);

}  // namespace leat::detail
