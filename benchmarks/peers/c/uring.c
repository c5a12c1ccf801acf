// The least that a server on io_uring can do: each connection alternates between a receive into
// its own buffer and a send, and the loop makes one system call a turn. Needs Linux 6.1.

#include <errno.h>
#include <liburing.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "answer.h"
#include "listen.h"

enum { ring_entries = 4096 };

struct Connection {
  int fd;
  bool sending;
  char buffer[buffer_size];
};

static struct io_uring ring;

static struct io_uring_sqe* next_entry(struct Connection* connection) {
  struct io_uring_sqe* entry;
  while (!(entry = io_uring_get_sqe(&ring))) io_uring_submit(&ring);
  io_uring_sqe_set_data(entry, connection);
  return entry;
}

static void start_receive(struct Connection* connection) {
  struct io_uring_sqe* entry = next_entry(connection);
  io_uring_prep_recv(entry, connection->fd, connection->buffer, buffer_size, 0);
  // Just after a reply there is seldom anything to read, so trying first would be wasted.
  entry->ioprio |= IORING_RECVSEND_POLL_FIRST;
  connection->sending = false;
}

static void start_send(struct Connection* connection, size_t size) {
  const struct Bytes reply = answer((struct Bytes){connection->buffer, size});
  io_uring_prep_send(next_entry(connection), connection->fd, reply.data, reply.size,
                     MSG_NOSIGNAL | MSG_WAITALL);
  connection->sending = true;
}

static void accepted(int fd) {
  struct Connection* connection = malloc(sizeof *connection);
  if (fd < 0 || !connection) errx(1, "cannot accept a connection");
  connection->fd = fd;
  start_receive(connection);
}

static void completed(struct Connection* connection, int result) {
  if (result <= 0) {
    close(connection->fd);
    free(connection);
  } else if (connection->sending) {
    start_receive(connection);
  } else {
    start_send(connection, (size_t)result);
  }
}

int main(void) {
  errno = -io_uring_queue_init(ring_entries, &ring,
                               IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
  if (errno != 0) err(1, "io_uring_queue_init");
  io_uring_register_ring_fd(&ring);
  const int listener = listen_and_announce();
  for (bool accepting = false;;) {
    if (!accepting) io_uring_prep_multishot_accept(next_entry(NULL), listener, NULL, NULL, 0);
    accepting = true;
    io_uring_submit_and_wait(&ring, 1);
    unsigned head;
    unsigned seen = 0;
    struct io_uring_cqe* completion;
    io_uring_for_each_cqe(&ring, head, completion) {
      struct Connection* connection = io_uring_cqe_get_data(completion);
      if (connection) {
        completed(connection, completion->res);
      } else {
        accepted(completion->res);
        accepting = completion->flags & IORING_CQE_F_MORE;
      }
      ++seen;
    }
    io_uring_cq_advance(&ring, seen);
  }
}
