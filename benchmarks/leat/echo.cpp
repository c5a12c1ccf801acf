#include "common.hpp"

namespace bench {
namespace {

Task<> echo(leat::TcpStream stream) {
  for (;;) {
    const leat::Buffer data = co_await stream.receive();
    if (data.empty()) co_return;
    co_await stream.write(data);
  }
}

Task<Sample> serve(const Job&) {
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  announce(listener.address().port());
  co_await listener.serve(echo);
  co_return Sample();
}

const Workload workload("echo", on_one_loop(serve));

}  // namespace
}  // namespace bench
