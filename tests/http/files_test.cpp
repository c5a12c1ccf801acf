#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "talk.hpp"

using namespace support;
namespace fs = std::filesystem;

namespace {

constexpr std::string_view modified = "Sun, 06 Nov 1994 08:49:37 GMT";
constexpr std::string_view earlier = "Sun, 06 Nov 1994 08:49:36 GMT";

/// A root, with a secret beside it.
class Site {
 public:
  Site() {
    write("root/digits.txt", "0123456789");
    write("root/folder/index.html", "index");
    write("root-secret/key", "secret");
    const std::array<timespec, 2> times{{{784'111'777, 0}, {784'111'777, 0}}};
    REQUIRE(utimensat(AT_FDCWD, (root / "digits.txt").c_str(), times.data(), 0) == 0);
  }
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site() { fs::remove_all(top); }

  void write(const fs::path& name, std::string_view text) const {
    fs::create_directories((top / name).parent_path());
    std::ofstream(top / name) << text;
  }

  [[nodiscard]] Answer get(std::string_view target, std::string_view headers = "") const {
    return ask(http::StaticFiles(root), request(fmt::format("GET {}", target), headers));
  }
  [[nodiscard]] Answer digits(std::string_view name, std::string_view value,
                              std::string_view more = "") const {
    return get("/digits.txt", fmt::format("{}: {}\r\n{}", name, value, more));
  }

  const fs::path top = make_folder();
  const fs::path root = top / "root";

 private:
  static fs::path make_folder() {
    std::string name = fs::temp_directory_path() / "leat-http-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    return name;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Site, "a file comes with its type and validators") {
  const Answer answer = get("/digits.txt?query");
  CHECK(answer.body == "0123456789");
  CHECK(answer.header("Content-Type") == "text/plain; charset=utf-8");
  CHECK(answer.header("Last-Modified") == modified);
  CHECK(answer.header("Accept-Ranges") == "bytes");
  CHECK(ask(http::StaticFiles(root), request("HEAD /digits.txt")).head == answer.head);
  CHECK(ask(http::StaticFiles(root), request("PUT /digits.txt")).status == 405);

  write("root/a b.PNG", "");
  write("root/v1.css/plain", "x");
  CHECK(get("/a%20b.PNG").header("Content-Type") == "image/png");
  CHECK(get("/v1.css/plain").header("Content-Type") == "application/octet-stream");
}

TEST_CASE_FIXTURE(Site, "a folder gives its index, under a path that ends with a slash") {
  CHECK(get("/folder/").body == "index");
  CHECK(get("/folder?a=b").header("Location") == "/folder/?a=b");
  CHECK(get("//folder").header("Location") == "/folder/");
  write("root/\\a\r\nb/index.html", "");
  CHECK(get("/%5Ca%0D%0Ab").header("Location") == "/%5Ca%0D%0Ab/");
  CHECK(get("/").status == 404);
}

TEST_CASE_FIXTURE(Site, "only regular files that are not hidden are served") {
  REQUIRE(mkfifo((root / "pipe").c_str(), 0600) == 0);
  write("root/.git/config", "secret");
  write("root/.well-known/open", "open");
  for (const char* target :
       {"/missing", "/pipe", "/.git/config", "/%2egit/config", "/digits.txt/"}) {
    CHECK(get(target).status == 404);
  }
  CHECK(get("/" + std::string(5000, 'x')).status == 404);
  CHECK(get("/.well-known/open").body == "open");
}

TEST_CASE_FIXTURE(Site, "no path leads outside the root") {
  for (const char* target :
       {"/../root-secret/key", "/%2e%2e/root-secret/key", "/.%2E/root/digits.txt",
        "http://test/../root-secret/key", "/digits.txt%00.html"}) {
    CAPTURE(target);
    CHECK(get(target).status == 400);
  }
  CHECK(get("/folder/..%2f..%2Froot-secret%2fkey").status == 404);
  CHECK(get("/%252e%252e/root-secret/key").status == 404);
  CHECK(get("/..%5croot-secret%5ckey").status == 404);
  CHECK(get("/" + (top / "root-secret/key").string()).status == 404);

  const http::StaticFiles files(root);
  const auto by_query = [&](http::Request& r) { return files.blocking_respond(r, *r.query("f")); };
  CHECK(ask(by_query, request("GET /?f=digits.txt")).status == 200);
  CHECK(ask(by_query, request("GET /?f=../root-secret/key")).status == 404);
  CHECK(ask(by_query, request("GET /?f=digits.txt%00")).status == 404);
}

TEST_CASE_FIXTURE(Site, "a symbolic link is followed only if it ends inside the root") {
  fs::create_symlink("digits.txt", root / "relative");
  fs::create_symlink(root / "folder", root / "absolute");
  fs::create_symlink(".", root / "self");
  CHECK(get("/relative").body == "0123456789");
  CHECK(get("/absolute/").body == "index");
  CHECK(get("/self").status == 301);

  fs::create_symlink("../root-secret/key", root / "file");
  fs::create_symlink(top / "root-secret", root / "outside");
  fs::create_symlink("..", root / "parent");
  fs::create_symlink("loop", root / "loop");
  fs::create_symlink("file", root / "index.html");
  for (const char* target :
       {"/file", "/outside", "/outside/key", "/parent/root-secret/key", "/loop", "/"}) {
    CAPTURE(target);
    CHECK(get(target).status == 404);
  }
}

TEST_CASE_FIXTURE(Site, "a range gives its bytes") {
  const auto part = [&](std::string_view range) {
    const Answer answer = digits("Range", range);
    return fmt::format("{} {} {}", answer.status, answer.header("Content-Range"), answer.body);
  };
  CHECK(part("bytes=2-4") == "206 bytes 2-4/10 234");
  CHECK(part("Bytes=0-0") == "206 bytes 0-0/10 0");
  CHECK(part("bytes=7-") == "206 bytes 7-9/10 789");
  CHECK(part("bytes=-2") == "206 bytes 8-9/10 89");
  CHECK(part("bytes=-20") == "206 bytes 0-9/10 0123456789");
  CHECK(part("bytes=9-99999999999999999999999") == "206 bytes 9-9/10 9");
  for (const char* range : {"bytes=10-", "bytes=-0", "bytes=99999999999999999999999-"}) {
    CHECK(part(range).starts_with("416 bytes */10"));
  }
  for (const char* range :
       {"bytes=4-2", "bytes=-", "bytes=3", "bytes=a-b", "lines=1-2", "", "bytes=0-1,3-4"}) {
    CHECK(part(range) == "200  0123456789");
  }
  write("root/empty", "");
  CHECK(get("/empty", "Range: bytes=0-\r\n").status == 416);
  CHECK(get("/empty", "Range: bytes=-1\r\n").status == 200);
}

TEST_CASE_FIXTURE(Site, "conditions are judged by tag first, and then by date") {
  const std::string tag = get("/digits.txt").header("ETag");
  const Answer same = digits("If-None-Match", tag);
  CHECK(same.status == 304);
  CHECK(same.header("ETag") == tag);
  CHECK(digits("If-None-Match", "\"a\", W/" + tag).status == 304);
  CHECK(digits("If-None-Match", "\"a\"", "If-None-Match: *\r\n").status == 304);
  CHECK(digits("If-Modified-Since", modified).status == 304);
  CHECK(digits("If-Modified-Since", "Sunday, 06-Nov-94 08:49:37 GMT").status == 304);
  CHECK(digits("If-Modified-Since", "Sun Nov  6 08:49:37 1994").status == 304);
  CHECK(digits("If-Modified-Since", earlier).status == 200);
  CHECK(digits("If-Modified-Since", "tomorrow").status == 200);
  CHECK(digits("If-Modified-Since", modified, "If-None-Match: \"a\"\r\n").status == 200);

  CHECK(digits("If-Match", tag).status == 200);
  CHECK(digits("If-Match", "W/" + tag).status == 412);
  CHECK(digits("If-Unmodified-Since", modified).status == 200);
  CHECK(digits("If-Unmodified-Since", earlier).status == 412);

  const std::string_view range = "Range: bytes=1-2\r\n";
  CHECK(digits("If-Range", tag, range).status == 206);
  CHECK(digits("If-Range", modified, range).status == 206);
  CHECK(digits("If-Range", earlier, range).status == 200);
  write("root/digits.txt", "9876543210");
  CHECK(digits("If-Range", tag, range).body == "9876543210");
  CHECK(digits("If-None-Match", tag).status == 200);
}

TEST_CASE_FIXTURE(Site, "a root that is no folder is an error that names it") {
  CHECK(mentions(outcome_of([&] { http::StaticFiles(root / "digits.txt"); }).message(), "digits"));
}

TEST_CASE_FIXTURE(Site, "an escaped slash is no second name for a file") {
  write("root/a%2Fb", "odd name");
  CHECK(get("/a%252Fb").body == "odd name");
  CHECK(get("/a%2Fb").status == 404);
  CHECK(get("/folder%2Findex.html").status == 404);

  const http::StaticFiles files(root);
  http::Router router;
  router.get("/file/{name}", [&](http::Request& r) { return files(r, r.parameter("name")); });
  router.get("/app/{name}", [&](http::Request& r) { return files(r, "digits.txt"); });
  CHECK(ask(router, request("GET /file/folder%2Findex.html")).status == 404);
  CHECK(ask(router, request("GET /app/a%2Fb")).status == 200);
}

TEST_CASE_FIXTURE(Site, "a root that is replaced, or a link that is moved, serves the new files") {
  write("v1/index.html", "first");
  write("v2/index.html", "second");
  fs::create_symlink("index.html", top / "v2/alias");
  fs::create_symlink("v1", top / "live");
  const http::StaticFiles files(top / "live");
  CHECK(ask(files, request("GET /")).body == "first");
  fs::create_symlink("v2", top / "next");
  fs::rename(top / "next", top / "live");
  CHECK(ask(files, request("GET /")).body == "second");
  CHECK(ask(files, request("GET /alias")).body == "second");
  fs::remove_all(top / "v2");
  CHECK(ask(files, request("GET /")).status == 404);
  write("v2/index.html", "third");
  CHECK(ask(files, request("GET /")).body == "third");
}

TEST_CASE_FIXTURE(Site, "a file that is kept in memory is never served once it has changed") {
  for (const char* name : {"written", "replaced", "removed", "linked", "moved/file"}) {
    write(fs::path("root") / name, "old");
  }
  // A file is not kept while a second change could still get the same time.
  std::this_thread::sleep_for(150ms);
  const http::StaticFiles files(root);
  const auto after = [&](std::string_view name, const auto& change) {
    const std::string line = request(fmt::format("GET /{}", name));
    const Answer first = ask(files, line);
    CHECK(first.body == "old");
    CHECK(ask(files, line).header("ETag") == first.header("ETag"));
    change();
    const Answer answer = ask(files, line);
    return answer.status == 200 ? answer.body : std::to_string(answer.status);
  };
  const auto replace = [&] {
    write("next", "new");
    fs::rename(top / "next", root / "replaced");
  };
  const auto move_outside = [&](const char* name) {
    fs::rename(root / name, top / name);
    fs::create_symlink(top / name, root / name);
  };
  CHECK(after("written", [&] { write("root/written", "new"); }) == "new");
  CHECK(after("replaced", replace) == "new");
  CHECK(after("removed", [&] { fs::remove(root / "removed"); }) == "404");
  CHECK(after("linked", [&] { move_outside("linked"); }) == "404");
  CHECK(after("moved/file", [&] { move_outside("moved"); }) == "404");

  const std::string tag = ask(files, request("GET /digits.txt")).header("ETag");
  const auto with = [&](const std::string& header) {
    return ask(files, request("GET /digits.txt", header + "\r\n"));
  };
  CHECK(with("Range: bytes=2-4").body == "234");
  CHECK(with("Range: bytes=2-4").header("Content-Range") == "bytes 2-4/10");
  CHECK(with("Range: bytes=10-").status == 416);
  CHECK(with("If-None-Match: " + tag).status == 304);
}

TEST_CASE_FIXTURE(Site, "requests share a check of a file only if they came before it") {
  std::this_thread::sleep_for(150ms);
  const http::StaticFiles files(root);
  const auto fetch = [&]() -> leat::Task<std::string> {
    const http::Request given("GET", "/digits.txt");
    const http::Response response = co_await files(given);
    co_return response.body();
  };
  const auto change_and_fetch = [&]() -> leat::Task<std::string> {
    co_await leat::yield();
    write("root/digits.txt", "new");
    co_return co_await fetch();
  };
  leat::run([&]() -> leat::Task<> {
    co_await fetch();
    const auto bodies = co_await leat::when_all(fetch(), change_and_fetch());
    CHECK(std::get<1>(bodies) == "new");
  });
}

TEST_CASE_FIXTURE(Site, "a date that a build has fixed, or one in the future, validates nothing") {
  const auto release = [&](std::string_view text, std::time_t time) {
    write("next", text);
    const std::array<timespec, 2> times{{{time, 0}, {time, 0}}};
    REQUIRE(utimensat(AT_FDCWD, (top / "next").c_str(), times.data(), 0) == 0);
    fs::rename(top / "next", root / "digits.txt");
    return get("/digits.txt");
  };
  for (const std::time_t fixed : {0, 315'532'801}) {
    const Answer first = release("app.3fa1", fixed);
    CHECK(first.header("Last-Modified").empty());
    release("app.9c07", fixed);
    CHECK(digits("If-None-Match", first.header("ETag")).status == 200);
    CHECK(digits("If-Modified-Since", modified).status == 200);
  }
  const std::string date = release("later", 4'102'488'000).header("Last-Modified");
  CHECK(date.ends_with("GMT"));
  CHECK(!mentions(date, "2100"));
}

TEST_SUITE("http sockets") {
  TEST_CASE_FIXTURE(Site, "a large file is streamed, whole or in part, and then closed") {
    const std::string bytes = patterned(1'000'000);
    write("root/large", bytes);
    http::Server server{http::StaticFiles(root)};
    leat::run([&]() -> leat::Task<> {
      Connection connection = co_await connect_over_loopback();
      const auto before = open_descriptors();
      co_await connection.client.write(
          request("GET /large") + request("HEAD /large") +
          request("GET /large", "Range: bytes=1000-\r\nConnection: close\r\n"));
      const auto results = co_await leat::when_all(
          read_to_end(connection.client), server.serve_stream(std::move(connection.server)));
      const Answers answers = split_answers(std::get<0>(results));
      REQUIRE(statuses(answers) == Ints{200, 200, 206});
      CHECK((answers[0].body == bytes));
      CHECK(answers[1].body.empty());
      CHECK((answers[2].body == bytes.substr(1000)));
      // The socket's closer may not have seen yet that the client has it all.
      for (const Stopwatch watch; open_descriptors() >= before && watch.elapsed() < 10s;) {
        co_await leat::sleep(1ms);
      }
      CHECK(open_descriptors() < before);
    });
  }
}

TEST_CASE("the path of a file need not outlive the handler that names it") {
  const Site site;
  const http::StaticFiles files(site.root);
  std::string path = "/digits.txt";
  const auto handler = [&](http::Request& given) {
    auto response = files(given, path);
    path = "/absent.txt";
    return response;
  };
  CHECK(ask(handler, request("GET /")).body == "0123456789");
}
