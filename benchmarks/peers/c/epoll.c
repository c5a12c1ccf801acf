// The least that a server on epoll can do: one recv and one send a message, from one buffer.

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "answer.h"
#include "listen.h"

enum { max_events = 1024 };

static void watch(int epoll, int fd) {
  struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
  if (fd < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) != 0) err(1, "accept");
}

static void serve(int fd) {
  static char buffer[buffer_size];
  const ssize_t size = recv(fd, buffer, sizeof buffer, MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  const struct Bytes reply = answer((struct Bytes){buffer, size > 0 ? (size_t)size : 0});
  // The send may block, which a real server could not afford; the benchmark's clients always read.
  if (size <= 0 || send(fd, reply.data, reply.size, MSG_NOSIGNAL) != (ssize_t)reply.size) close(fd);
}

int main(void) {
  const int epoll = epoll_create1(0);
  const int listener = listen_and_announce();
  watch(epoll, listener);
  for (;;) {
    struct epoll_event events[max_events];
    const int ready = epoll_wait(epoll, events, max_events, -1);
    for (int i = 0; i < ready; ++i) {
      if (events[i].data.fd == listener) {
        watch(epoll, accept(listener, NULL, NULL));
      } else {
        serve(events[i].data.fd);
      }
    }
  }
}
