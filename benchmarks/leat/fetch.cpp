// The program of docs/http-client.md: fetches the URLs on its standard input, and is told nothing
// of what the server can take.

#include <leat/http.hpp>
#include <leat/stages.hpp>

namespace {

leat::Task<> app() {
  leat::http::Client web;
  auto out = leat::standard_output();
  co_await leat::pipeline(leat::lines(leat::standard_input()))
      .then({.name = "fetch", .ordered = true, .retry = {.attempts = 3}},
            [&](const std::string& url) -> leat::Task<std::string> {
              const leat::http::Response page = co_await web.get(url);
              if (page.status() != 404) page.check();
              co_return fmt::format("{} {} {}\n", page.status(), page.body().size(), url);
            })
      .then({.name = "print", .ordered = true},
            [&](std::string line) -> leat::Task<> { co_await out.write(line); })
      .run();
}

}  // namespace

int main() {
  return leat::run_main(app);
}
