// A chat room in which a slow client stalls nobody. Join it with: nc localhost 7000

#include <algorithm>
#include <chrono>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>

#include <leat/io.hpp>

#include "common/server.hpp"

namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_line = 4096;
/// A member with this many messages waiting is disconnected.
constexpr std::size_t max_backlog = 1024;
/// For each member, so that a flood from one does not push the others out.
constexpr std::size_t lines_per_second = 1000;
constexpr std::size_t burst = 50;

class Member;

/// All members run on one loop, so it needs no lock.
struct Room {
  std::unordered_set<Member*> members;
  std::size_t guests_so_far = 0;
};

class Member {
 public:
  Member(Room& room, leat::TcpStream stream)
      : room_(room),
        stream_(std::move(stream)),
        name_(fmt::format("guest{}", ++room.guests_so_far)) {
    room_.members.insert(this);
    broadcast(fmt::format("* {} has joined\n", name_));
  }

  ~Member() {
    room_.members.erase(this);
    broadcast(fmt::format("* {} has left\n", name_));
  }

  leat::Task<> run() {
    co_await leat::when_any(fallen_behind_.wait(), hear(), deliver());
    if (fallen_behind_.is_set()) {
      leat::log::warning("{} fell {} messages behind, and was disconnected", name_, max_backlog);
      stream_.abort();
    }
  }

 private:
  using Message = std::shared_ptr<const std::string>;

  /// It never waits, whatever the members do.
  void broadcast(std::string text) {
    const Message message = std::make_shared<const std::string>(std::move(text));
    for (Member* member : room_.members) {
      if (!member->inbox_.try_send(message)) member->fallen_behind_.set();
    }
  }

  leat::Task<> hear() {
    leat::Reader in(stream_, {.max_line = max_line});
    leat::RateLimiter pace(lines_per_second, burst);
    while (auto line = co_await in.read_line()) {
      // Control characters would be commands to the others' terminals.
      std::replace_if(
          line->begin(), line->end(), [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
      broadcast(fmt::format("{}: {}\n", name_, *line));
      co_await pace.acquire();
      // Otherwise the bursts of many members could fill the inboxes before any had been emptied.
      co_await leat::yield();
    }
    // The member is leaving, and has a while to take what is already in its inbox.
    room_.members.erase(this);
    inbox_.close();
    co_await leat::sleep(5s);
  }

  leat::Task<> deliver() {
    leat::Writer out(stream_);
    while (const auto message = co_await inbox_.receive()) co_await out.write(**message);
    co_await out.flush();
  }

  Room& room_;
  leat::TcpStream stream_;
  std::string name_;
  leat::Channel<Message> inbox_{max_backlog};
  leat::Event fallen_behind_;
};

leat::Task<> serve(example::ServerOptions options) {
  auto listener = leat::TcpListener::bind(options.address());
  Room room;
  const auto attend = [&](leat::TcpStream client) -> leat::Task<> {
    Member member(room, std::move(client));
    co_await member.run();
  };
  co_await leat::when_all(listener.serve(attend), example::stop_on_signal(listener, options.grace));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Sends each client's lines, of up to 4096 bytes, to all clients.");
  example::ServerOptions options;
  example::add_server_options(program, options);
  return program.run(argc, argv, [&] { return leat::run_main(serve, options); });
}
