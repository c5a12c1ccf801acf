// Fetches every page of one site, and prints its status. Try it with: crawler http://localhost:8080
//
// It is one stage that feeds itself. web/curl.cpp shows how to put a C library on the loop.

#include <stdexcept>
#include <string>
#include <unordered_set>
#include <utility>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"
#include "web/curl.hpp"
#include "web/links.hpp"

namespace {

struct Options {
  std::string url;
  std::size_t max_pages = 10'000;
  std::size_t max_connections = 8;
};

class Crawler {
 public:
  Crawler(const Options& options, example::Url start)
      : options_(options),
        start_(std::move(start)),
        fetch_({.name = "fetch", .max_workers = options.max_connections},
               [this](std::string url) { return visit(std::move(url)); }) {}

  leat::Task<> run() {
    leat::Supervisor supervisor(fetch_);
    // The body ends at once. The supervisor then drains the stage, which is the whole crawl.
    co_await curl_.run(supervisor.run(follow(start_)));
    co_await out_.flush();
    if (cut_short_) throw std::runtime_error("the site has more pages than --max-pages");
    if (broken_ > 0) throw std::runtime_error(fmt::format("broken pages: {}", broken_));
  }

 private:
  leat::Task<> follow(example::Url link) {
    if (link.site != start_.site || seen_.contains(link.text)) co_return;
    if (seen_.size() == options_.max_pages) {
      cut_short_ = true;
      co_return;
    }
    seen_.insert(link.text);
    // Every worker may be here with the queue full. leat sees the cycle, and makes room.
    co_await fetch_.inject(std::move(link.text));
  }

  leat::Task<> visit(std::string url) {
    const auto page = co_await leat::attempt(curl_.get(url));
    const std::string line = page ? fmt::format("{} {}\n", page->status, url)
                                  : fmt::format("--- {} ({})\n", url, page.message());
    co_await out_.write(line);

    if (!page || page->status >= 400) {
      ++broken_;
    } else if (page->location.empty()) {
      for (example::Url& link : example::links_in(page->html, url))
        co_await follow(std::move(link));
    } else if (auto target = example::resolve_link(page->location)) {
      // A redirect is a link like any other, so it cannot lead off the site either.
      co_await follow(std::move(*target));
    }
  }

  const Options& options_;
  const example::Url start_;
  std::unordered_set<std::string> seen_;
  std::size_t broken_ = 0;
  bool cut_short_ = false;
  example::Curl curl_;
  leat::Writer out_{leat::standard_output()};
  leat::Stage<std::string> fetch_;
};

leat::Task<> crawl(Options options) {
  const auto start = example::resolve_link(options.url);
  if (!start) throw std::invalid_argument(options.url + " is not an http:// or https:// address");
  Crawler crawler(options, *start);
  co_await crawler.run();
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Prints the status of each page of a site. Fails if any is broken.");
  Options options;
  program.add("url", options.url, "Where to start. The crawl keeps to its scheme, host and port");
  program.add("--max-pages", options.max_pages, "The most pages to fetch");
  program.add("--max-connections", options.max_connections, "The most pages to fetch at once");
  return program.run(argc, argv, [&] { return leat::run_main(crawl, options); });
}
