#include <leat/rpc.hpp>

#include "common.hpp"

namespace bench {
namespace {

Task<Sample> serve(const Job&) {
  leat::rpc::Server server;
  server.bind("add", [](Number a, Number b) { return a + b; });
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  announce(listener.address().port());
  co_await listener.serve([&](leat::TcpStream stream) { return server.serve(std::move(stream)); });
  co_return Sample();
}

Task<Sample> call(const Job& job) {
  leat::rpc::Client client(co_await leat::TcpStream::connect("127.0.0.1:" + job.args.at(0)));
  Number sum = 0;
  const auto caller = [&](Number first) -> Task<> {
    for (Number base = 0; base + first < job.count; base += in_flight) {
      const Number result = co_await client.call<Number>("add", base, first);
      sum += result;
    }
  };
  const Meter meter;
  co_await spawn_and_join(in_flight, caller);
  co_return meter.read(sum);
}

const Workload server_workload("rpc-server", on_one_loop(serve));
const Workload client_workload("rpc-client", on_one_loop(call));

}  // namespace
}  // namespace bench
