#pragma once

// What the two loops send for the bytes that they receive: the same bytes, or with CANNED_HTTP one
// fixed response for each blank line. Nothing is parsed, so no real server can do less.

#include <stddef.h>
#include <string.h>

enum { buffer_size = 16384 };

struct Bytes {
  const char* data;
  size_t size;
};

#ifdef CANNED_HTTP

static inline struct Bytes answer(struct Bytes received) {
  static const char response[] =
      "HTTP/1.1 200 OK\r\n"
      "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n"
      "Content-Type: text/plain; charset=utf-8\r\n"
      "Content-Length: 13\r\n\r\n"
      "Hello, World!";
  enum { response_size = sizeof response - 1 };
  static char responses[buffer_size / 4][response_size];
  static size_t filled = 0;

  size_t count = 0;
  const char* const end = received.data + received.size;
  for (const char* at = received.data; (at = memchr(at, '\n', (size_t)(end - at))); ++at) {
    if (end - at > 2 && at[1] == '\r' && at[2] == '\n') {
      ++count;
      at += 2;
    }
  }
  for (; filled < count; ++filled) memcpy(responses[filled], response, response_size);
  return (struct Bytes){responses[0], count * response_size};
}

#else

static inline struct Bytes answer(struct Bytes received) {
  return received;
}

#endif
