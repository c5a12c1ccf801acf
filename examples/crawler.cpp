// Fetches every page of one site, and prints its status. Try it with: crawler http://localhost:8080
//
// It is one stage that feeds itself. The stage finds how many pages to fetch at once, and slows
// down when the site answers 429 or 503.

#include <strings.h>

#include <stdexcept>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include <leat/http.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"
#include "web/links.hpp"

namespace {

namespace http = leat::http;
using http::Url;

struct Options {
  std::string url;
  std::size_t max_pages = 10'000;
  std::size_t max_connections = 8;
};

bool is_html(const http::Response& page) {
  const std::string type(page.header("Content-Type").value_or(""));
  return strncasecmp(type.c_str(), "text/html", 9) == 0;
}

class Crawler {
 public:
  Crawler(const Options& options, Url start)
      : options_(options),
        start_(std::move(start)),
        fetch_({.name = "fetch", .max_workers = options.max_connections},
               [this](const Url& url) { return visit(url); }) {}

  leat::Task<> run() {
    leat::Supervisor supervisor(fetch_);
    // The body ends at once. The supervisor then drains the stage, which is the whole crawl.
    co_await supervisor.run(follow(start_));
    co_await out_.flush();
    if (cut_short_) throw std::runtime_error("the site has more pages than --max-pages");
    if (broken_ > 0) throw std::runtime_error(fmt::format("broken pages: {}", broken_));
  }

 private:
  struct Page {
    int status;
    std::vector<Url> links;
  };

  leat::Task<> follow(Url link) {
    if (link.origin() != start_.origin() || seen_.contains(link.text())) co_return;
    if (seen_.size() == options_.max_pages) {
      cut_short_ = true;
      co_return;
    }
    seen_.insert(link.text());
    // Every worker may be here with the queue full. leat sees the cycle, and makes room.
    co_await fetch_.inject(std::move(link));
  }

  leat::Task<> visit(const Url& url) {
    leat::Result<Page> page = co_await leat::attempt(load(url));
    const std::string name = url.without_credentials();
    const std::string line = page ? fmt::format("{} {}\n", page->status, name)
                                  : fmt::format("--- {} ({})\n", name, page.message());
    co_await out_.write(line);
    if (!page || page->status >= 400) ++broken_;
    if (!page) co_return;
    for (Url& link : page->links) co_await follow(std::move(link));
  }

  leat::Task<Page> load(const Url& url) {
    // As a stream, so that a video or an archive need not be downloaded.
    http::Response response = co_await web_.stream("GET", url);
    Page page{response.status(), {}};
    const auto location = response.header("Location");
    if (page.status / 100 == 3 && location) {
      // A redirect is a link like any other, so it cannot lead off the site either.
      if (auto target = url.resolve(*location)) page.links.push_back(std::move(*target));
    } else if (page.status < 400 && is_html(response)) {
      const std::string& html = co_await response.read_body(largest_page);
      page.links = example::links_in(html, url);
    }
    co_return page;
  }

  static constexpr std::size_t largest_page = std::size_t{16} << 20;

  const Options& options_;
  const Url start_;
  std::unordered_set<std::string> seen_;
  std::size_t broken_ = 0;
  bool cut_short_ = false;
  http::Client web_{{.max_redirects = 0}};
  leat::Writer out_{leat::standard_output()};
  leat::Stage<Url> fetch_;
};

leat::Task<> crawl(Options options) {
  Crawler crawler(options, Url(options.url));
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
