// A web server in the classic staged shape:
//
//   I/O unit  ->  request queue  ->  logic stage  ->  storage stage
//
// The I/O unit is the loops, which parse requests and send responses. The logic stage decides what
// a request means, and the storage stage uses the disk, on threads of its own. Nobody chooses how
// many workers they have. Try it with: curl localhost:7000/hello
// With --cert and --key it speaks HTTPS.

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

#include <leat/http.hpp>
#include <leat/stages.hpp>
#ifdef HAS_TERMINAL
#include <leat/terminal.hpp>
#endif
#ifdef HAS_TLS
#include <leat/tls.hpp>
#endif
#ifdef HAS_WEBSOCKET
#include <leat/websocket.hpp>
#endif

#include "common/server.hpp"

namespace {

using namespace std::chrono_literals;
using leat::Task;
using leat::http::Request;
using leat::http::Response;

struct Options {
  example::ServerOptions server;
  std::string root;
  std::size_t threads = 1;
  std::size_t queue = 4096;
  std::size_t upload_mib = 256;
  leat::Duration work{0};
  bool console = false;
  std::optional<std::string> cert;
  std::optional<std::string> key;
};

/// A request on its way through the stages. The I/O unit waits for it, so it may be borrowed.
struct Job {
  const Request* request;
  std::string body;
};

/// Reading the body first keeps a slow client from holding a place or a worker.
Task<Response> read_body_first(Request& request, const leat::http::Handler& next) {
  co_await request.body();
  co_return co_await next(request);
}

/// The server would give a 503 for the exception too, but overload is routine, and this is cheaper.
Response unless_shed(leat::Result<Response> result) {
  if (result.error() != leat::Errc::overloaded) return *std::move(result);
  Response response = Response::error(503);
  response.set_header("Retry-After", "1");
  return response;
}

#ifdef HAS_WEBSOCKET
Task<> echo_messages(leat::websocket::Socket& socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}
#endif

class Site {
 public:
  explicit Site(const Options& options)
      : work_(options.work),
        files_(options.root),
        queue_(options.queue),
        storage_({.name = "storage", .runs_on = leat::RunsOn::threads, .shed_after = longest_wait},
                 [this](const Request* request) {
                   return files_.blocking_respond(*request, request->path());
                 }),
        logic_({.name = "logic",
                .capacity = options.queue,
                .runs_on = leat::RunsOn::all_loops,
                .shed_after = longest_wait},
               [this](Job job) { return decide(std::move(job)); }) {}

  leat::http::Router routes() {
    const auto to_stages = [this](Request& request) { return enqueue(request); };
    leat::http::Router staged;
    staged.use(metrics_);
    staged.use(read_body_first);
    staged.use(leat::http::limit_concurrency(queue_));
    staged.post("/echo", to_stages);
    staged.get("/{path...}", to_stages);

    leat::http::Router router;
    if (leat::log::enabled(leat::log::Level::info)) router.use(leat::http::access_log());
    router.get("/hello", [](Request&) { return Response("Hello, World!"); });
    router.get("/metrics",
               [this](Request&) { return metrics_.page(leat::prometheus(supervisor_.report())); });
#ifdef HAS_WEBSOCKET
    router.get("/ws", leat::websocket::Endpoint(echo_messages));
#endif
    router.post("/echo", staged);
    router.get("/{path...}", staged);
    return router;
  }

  leat::Supervisor& supervisor() { return supervisor_; }

 private:
  /// A queue in which everything waits longer than this sheds its load.
  static constexpr leat::Duration longest_wait = 500ms;

  Task<Response> enqueue(Request& request) {
    std::string& body = co_await request.body();
    Job job{&request, std::move(body)};
    co_return unless_shed(co_await leat::attempt(logic_.call(std::move(job))));
  }

  Task<Response> decide(Job job) {
    if (work_ > 0s) co_await leat::sleep(work_);
    if (job.request->method() != "POST") {
      co_return unless_shed(co_await leat::attempt(storage_.call(job.request)));
    }
    Response echo(std::move(job.body));
    // With the client's own type, a form on another site could have its HTML served from here.
    echo.set_header("Content-Type", "application/octet-stream");
    co_return echo;
  }

  leat::Duration work_;
  leat::http::StaticFiles files_;
  std::size_t queue_;
  leat::http::Metrics metrics_;
  leat::Stage<const Request*, Response> storage_;
  leat::Stage<Job, Response> logic_;
  leat::Supervisor supervisor_{logic_, storage_};
};

/// Returns when the server is to stop. The end of piped input leaves it running.
Task<> console([[maybe_unused]] const leat::Supervisor& supervisor) {
#ifdef HAS_TERMINAL
  leat::Terminal terminal;
  while (const auto line = co_await terminal.read_line()) {
    std::string command;
    std::istringstream(*line) >> command;
    std::ranges::transform(command, command.begin(),
                           [](unsigned char c) { return std::tolower(c); });
    if (command == "quit") co_return;
    if (command == "report" || command == "stats") {
      terminal.print("{}", supervisor.report());
    } else if (!command.empty()) {
      terminal.print("report  prints the state of the stages\nquit    stops the server");
    }
  }
  // Ctrl-D is how a person quits.
  if (terminal.interactive()) co_return;
#endif
  co_await leat::sleep(leat::Duration::max());
}

/// The I/O unit. A file that cannot be used fails this call, before anything is announced.
auto io_unit(leat::http::Server& server, leat::TcpListener& listener, const Options& options) {
  const leat::ServeOptions everywhere{.runs_on = leat::RunsOn::all_loops};
  if (options.key && !options.cert) throw std::invalid_argument("--key needs --cert");
#ifdef HAS_TLS
  if (options.cert) {
    const leat::tls::Server tls({.certificate_file = *options.cert,
                                 .key_file = options.key.value_or(""),
                                 .alpn = {"h2", "http/1.1", "http/1.0"}});
    return tls.serve(listener, everywhere,
                     [&server](leat::tls::Stream& stream) { return server.serve_stream(stream); });
  }
#endif
  return server.serve(listener, everywhere);
}

Task<> serve(const Options& options) {
  Site site(options);
  leat::http::Server server(site.routes(), {.body_memory = options.upload_mib << 20});
  auto listener = leat::TcpListener::bind(options.server.address());

  const auto stop_when_told = [&]() -> Task<> {
    Task<> signal = example::announce_until_signal(listener.address());
    if (options.console) {
      co_await leat::when_any(std::move(signal), console(site.supervisor()));
    } else {
      co_await std::move(signal);
    }
    co_await server.shutdown(listener, options.server.grace);
  };
  // The stop is inside the body, so the stages work until the last response has been sent.
  co_await site.supervisor().run(
      leat::when_all(io_unit(server, listener, options), stop_when_told()));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Serves a folder, and GET /hello, POST /echo and GET /metrics.");
  Options options;
  example::add_server_options(program, options.server);
  program.add("--root", options.root, "The folder to serve");
  program.add("--threads", options.threads, "How many loops the I/O unit has");
  program.add("--queue", options.queue, "How many requests the stages hold; more get 503");
  program.add("--upload-mib", options.upload_mib, "How much uploads hold in all; more get 503");
  program.add("--work", options.work, "How long the logic stage waits, as if for a database");
#ifdef HAS_TLS
  program.add("--cert", options.cert, "Speak HTTPS, with the certificate chain in this PEM file");
  program.add("--key", options.key, "The certificate's key, unless it is in the same file");
#endif
#ifdef HAS_TERMINAL
  program.add("--console", options.console, "Take commands from the terminal: report, quit");
#endif
  return program.run(argc, argv, [&] {
    return leat::run_main({.threads = options.threads}, serve, std::cref(options));
  });
}
