#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include <curl/curl.h>

#include <leat/io/fd_watch.hpp>
#include <leat/runtime.hpp>

namespace example {

struct Response {
  long status = 0;
  /// Where a redirect leads. It is not followed.
  std::string location;
  /// Empty unless the body is HTML.
  std::string html;
};

/// libcurl's multi interface on a leat loop. libcurl does the I/O, and says which descriptors and
/// what time it waits for; leat does the waiting.
class Curl {
 public:
  Curl();
  Curl(const Curl&) = delete;
  Curl& operator=(const Curl&) = delete;
  ~Curl();

  /// Drives libcurl until `work` ends. Only `work` may call `get`.
  leat::Task<> run(leat::Task<> work);

  /// Fails if no whole response comes within a minute, or if there is more than 16 MiB of HTML.
  /// Cancellation: drops the transfer.
  leat::Task<Response> get(std::string url);

 private:
  static int on_socket(CURL* easy, curl_socket_t fd, int wanted, void* self, void* unused) noexcept;
  static int on_timer(CURLM* multi, long milliseconds, void* self) noexcept;

  void rewatch(int fd, int wanted);
  leat::Task<> follow_socket(std::shared_ptr<leat::FdWatch> watch, int fd, int event);
  leat::Task<> follow_timer();
  void advance(int fd, int event);

  CURLM* multi_ = curl_multi_init();
  leat::Scope* scope_ = nullptr;
  leat::Deadline timer_;
  std::unordered_map<int, std::shared_ptr<leat::FdWatch>> watches_;
};

}  // namespace example
