#include "curl.hpp"

#include <strings.h>

#include <chrono>
#include <stdexcept>
#include <utility>

namespace example {
namespace {

constexpr std::size_t max_html = std::size_t{16} << 20;

void check(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
}

struct Transfer {
  CURLM* multi;
  CURL* easy = curl_easy_init();
  Response response{};
  CURLcode outcome = CURLE_OK;
  leat::Event done{};

  ~Transfer() {
    curl_multi_remove_handle(multi, easy);
    curl_easy_cleanup(easy);
  }

  [[nodiscard]] std::string text_of(CURLINFO info) const {
    const char* text = nullptr;
    curl_easy_getinfo(easy, info, &text);
    return text != nullptr ? text : "";
  }
};

std::size_t on_data(char* data, std::size_t /*one*/, std::size_t size, void* context) noexcept {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (strncasecmp(transfer.text_of(CURLINFO_CONTENT_TYPE).c_str(), "text/html", 9) != 0) {
    return size;
  }
  if (transfer.response.html.size() + size > max_html) return 0;
  transfer.response.html.append(data, size);
  return size;
}

}  // namespace

Curl::Curl() {
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
}

Curl::~Curl() {
  // The scope is gone, so libcurl may ask for no more watches while it closes its connections.
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, nullptr);
  watches_.clear();
  curl_multi_cleanup(multi_);
}

leat::Task<> Curl::run(leat::Task<> work) {
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    scope_ = &scope;
    co_await leat::when_any(std::move(work), follow_timer());
    scope.cancel();
  });
}

leat::Task<Response> Curl::get(std::string url) {
  Transfer transfer{.multi = multi_};
  curl_easy_setopt(transfer.easy, CURLOPT_URL, url.c_str());
  curl_easy_setopt(transfer.easy, CURLOPT_TIMEOUT, 60L);
  curl_easy_setopt(transfer.easy, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(transfer.easy, CURLOPT_PRIVATE, &transfer);
  curl_easy_setopt(transfer.easy, CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(transfer.easy, CURLOPT_WRITEDATA, &transfer);
  check(curl_multi_add_handle(multi_, transfer.easy));

  co_await transfer.done.wait();
  if (transfer.outcome == CURLE_WRITE_ERROR) throw std::runtime_error("more than 16 MiB of HTML");
  if (transfer.outcome != CURLE_OK) throw std::runtime_error(curl_easy_strerror(transfer.outcome));
  curl_easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &transfer.response.status);
  transfer.response.location = transfer.text_of(CURLINFO_REDIRECT_URL);
  co_return std::move(transfer.response);
}

int Curl::on_socket(CURL* /*easy*/, curl_socket_t fd, int wanted, void* self,
                    void* /*unused*/) noexcept {
  try {
    static_cast<Curl*>(self)->rewatch(fd, wanted);
    return 0;
  } catch (const std::exception& error) {
    leat::log::error("{}", error.what());
    return -1;
  }
}

int Curl::on_timer(CURLM* /*multi*/, long milliseconds, void* self) noexcept {
  leat::Deadline& timer = static_cast<Curl*>(self)->timer_;
  if (milliseconds < 0) {
    timer.reset(leat::TimePoint::max());
  } else {
    timer.reset(std::chrono::milliseconds(milliseconds));
  }
  return 0;
}

void Curl::rewatch(int fd, int wanted) {
  // Closing a watch ends the tasks that wait on it, and leaves the descriptor to libcurl.
  if (const auto old = watches_.extract(fd)) old.mapped()->close();
  if (wanted == CURL_POLL_REMOVE) return;

  const auto watch = watches_[fd] = std::make_shared<leat::FdWatch>(fd);
  const auto follow = [this, watch, fd](int event) { return follow_socket(watch, fd, event); };
  if ((wanted & CURL_POLL_IN) != 0) scope_->spawn(follow, CURL_CSELECT_IN);
  if ((wanted & CURL_POLL_OUT) != 0) scope_->spawn(follow, CURL_CSELECT_OUT);
}

leat::Task<> Curl::follow_socket(std::shared_ptr<leat::FdWatch> watch, int fd, int event) {
  const auto ready = [&] {
    return event == CURL_CSELECT_IN ? watch->readable() : watch->writable();
  };
  while (true) {
    const leat::Result<> outcome = co_await leat::attempt(ready());
    if (outcome.error() == leat::Errc::closed) co_return;
    if (!outcome) std::rethrow_exception(outcome.exception());
    advance(fd, event);
  }
}

leat::Task<> Curl::follow_timer() {
  while (true) {
    std::ignore = co_await leat::timeout(timer_, leat::sleep(leat::Duration::max()));
    timer_.reset(leat::TimePoint::max());
    advance(CURL_SOCKET_TIMEOUT, 0);
  }
}

void Curl::advance(int fd, int event) {
  int unused = 0;
  check(curl_multi_socket_action(multi_, fd, event, &unused));
  while (const CURLMsg* message = curl_multi_info_read(multi_, &unused)) {
    void* context = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
    Transfer& transfer = *static_cast<Transfer*>(context);
    transfer.outcome = message->data.result;
    transfer.done.set();
  }
}

}  // namespace example
