// libcurl's multi interface, driven by epoll, with handles that are used again.
// Arguments: a URL.

#include <sys/epoll.h>

#include <array>
#include <span>
#include <stdexcept>

#include <curl/curl.h>

#include "harness.hpp"

namespace bench {
namespace {

class CurlClient {
 public:
  explicit CurlClient(const std::string& url) {
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, static_cast<long>(in_flight));
    for (CURL*& handle : handles_) {
      handle = curl_easy_init();
      curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
      curl_easy_setopt(handle, CURLOPT_PROXY, "");
      curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
      curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
      curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, count_bytes);
      curl_easy_setopt(handle, CURLOPT_WRITEDATA, this);
    }
  }

  /// Gives the size of all the bodies.
  Number fetch(Number count) {
    bytes_ = 0;
    unsent_ = unanswered_ = count;
    for (CURL* handle : handles_) start(handle);
    while (unanswered_ > 0) {
      poll();
      restart_finished();
    }
    return bytes_;
  }

 private:
  static int watch(CURL* /*handle*/, curl_socket_t socket, int what, CurlClient* self,
                   void* is_known) {
    const std::uint32_t events =
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U);
    epoll_event event{.events = events, .data = {.fd = socket}};
    if (what == CURL_POLL_REMOVE) return epoll_ctl(self->epoll_, EPOLL_CTL_DEL, socket, nullptr);
    curl_multi_assign(self->multi_, socket, self);
    const int change = is_known != nullptr ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    return epoll_ctl(self->epoll_, change, socket, &event);
  }

  static int set_timer(CURLM* /*multi*/, long milliseconds, CurlClient* self) {
    self->timeout_ = static_cast<int>(milliseconds);
    return 0;
  }

  static std::size_t count_bytes(char* /*bytes*/, std::size_t /*one*/, std::size_t size,
                                 CurlClient* self) {
    self->bytes_ += size;
    return size;
  }

  void start(CURL* handle) {
    if (unsent_ == 0) return;
    --unsent_;
    curl_multi_add_handle(multi_, handle);
  }

  void poll() {
    std::array<epoll_event, in_flight> events{};
    const int ready = epoll_wait(epoll_, events.data(), events.size(), timeout_);
    if (ready < 0) throw std::runtime_error("epoll_wait failed");
    int running = 0;
    if (ready == 0 || timeout_ == 0) {
      timeout_ = -1;
      curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
    }
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(ready))) {
      const int what = ((event.events & EPOLLIN) != 0 ? CURL_CSELECT_IN : 0) |
                       ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0);
      curl_multi_socket_action(multi_, event.data.fd, what, &running);
    }
  }

  void restart_finished() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
      const CURLcode result = message->data.result;
      if (result != CURLE_OK) throw std::runtime_error(curl_easy_strerror(result));
      CURL* handle = message->easy_handle;
      curl_multi_remove_handle(multi_, handle);
      --unanswered_;
      start(handle);
    }
  }

  CURLM* multi_ = curl_multi_init();
  std::array<CURL*, in_flight> handles_{};
  int epoll_ = epoll_create1(0);
  int timeout_ = -1;
  Number unsent_ = 0;
  Number unanswered_ = 0;
  Number bytes_ = 0;
};

const Workload client("http-client", [](const Job& job) {
  CurlClient curl(job.args.at(0));
  curl.fetch(10 * in_flight);
  const Meter meter;
  return meter.read(curl.fetch(job.count));
});

}  // namespace
}  // namespace bench
