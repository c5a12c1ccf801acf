#include "http_inputs.hpp"

#include <fmt/core.h>

namespace fuzz {

std::string generate_path(Dice& dice) {
  const std::string start = dice.pick({"/", "/", "/", "/ignore", "http://host/", "*"});
  return start +
         dice.join(
             {"a", "b/", "/", "./", "../", "%2e", "%2F", "%25", "2F", "%41", "?q=a+%20", "&r"}, 5);
}

std::string generate_chunks(Dice& dice) {
  const std::string chunks = dice.join({"3\r\nabc\r\n", "00A\r\n0\r\n\r\n56789\r\n",
                                        "1;name=value\r\n\n\r\n", "2;a=\"b\\\"\"\r\nxy\r\n"},
                                       3);
  const std::string last = dice.pick({"0\r\n", "00;last\r\n"});
  const std::string trailers = dice.join({"Sum: 7\r\n", "Empty:\r\n"}, 2);
  return chunks + last + trailers + dice.pick({"\r\n", "\r\n", "\r\n", "\n"});
}

std::string generate_request(Dice& dice) {
  std::string head = dice.pick({"GET ", "POST ", "HEAD ", "OPTIONS "});
  head += generate_path(dice);
  head += dice.below(8) == 0 ? " HTTP/1.0\r\n" : " HTTP/1.1\r\nHost: test:80\r\n";
  head += dice.join({"Accept: */*\r\n", "x-empty:\r\n", "Expect: 100-continue\r\n", "A:\tb \r\n",
                     "Connection: keep-alive\r\n", "Connection: a, close\r\n"},
                    2);
  switch (dice.below(3)) {
    case 0:
      return head + "Transfer-Encoding: chunked\r\n\r\n" + generate_chunks(dice);
    case 1: {
      const std::string body = dice.join({"body", "\r\n", "GET / HTTP/1.0\r\n\r\n"}, 3);
      return fmt::format("{}Content-Length: {}\r\n\r\n{}", head, body.size(), body);
    }
    default:
      return head + "\r\n";
  }
}

leat::http::Limits choose_limits(Dice& dice) {
  if (dice.below(2) == 0) return {};
  return {.header_size = 16 + dice.below(128), .body_size = dice.below(40)};
}

}  // namespace fuzz
