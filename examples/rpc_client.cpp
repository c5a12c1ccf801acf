// Calls each method of rpc_server, on one connection.

#include <chrono>
#include <cstddef>
#include <string>

#include <leat/rpc.hpp>

#include "common/program.hpp"

using namespace std::chrono_literals;

namespace {

struct City {
  std::string name;
  double latitude = 0;
  MSGPACK_DEFINE_MAP(name, latitude)
};

leat::Task<> sleep_there(leat::rpc::Client& client, int ms) {
  co_await client.call("sleep", ms);
  fmt::print("sleep({}) is done\n", ms);
}

leat::Task<> tour(std::string address) {
  leat::rpc::Client client(co_await leat::TcpStream::connect(address));

  const int sum = co_await client.call<int>("add", 2, 3);
  fmt::print("add(2, 3) = {}\n", sum);

  const City city = co_await client.call<City>("echo", City{"Tavistock", 50.55});
  fmt::print("echo gave {} at {}\n", city.name, city.latitude);

  // Both are in flight at once, and the second is answered first.
  co_await leat::when_all(sleep_there(client, 200), sleep_there(client, 0));

  // Neither a timeout nor an error harms the connection.
  const auto slow = co_await leat::timeout(10ms, client.call("sleep", 500));
  if (slow.timed_out()) fmt::print("sleep(500) timed out\n");
  const auto wrong = co_await leat::attempt(client.call<int>("add", 2, "three"));
  if (!wrong) fmt::print("{}\n", wrong.message());
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Calls each method of rpc_server.");
  std::string host = "127.0.0.1";
  std::size_t port = 7000;
  program.add("--host", host, "The server's name or address");
  program.add("--port", port, "The server's port");
  return program.run(argc, argv,
                     [&] { return leat::run_main(tour, fmt::format("{}:{}", host, port)); });
}
