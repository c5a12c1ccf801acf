#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <leat/io/tcp.hpp>
#include <leat/stages.hpp>

namespace example {

/// A staged TCP service. A request is a line with a number, such as "12", and the reply is a line
/// with its square, "12 -> 144", which comes from a slow backend.
struct Service {
  struct Record {
    std::uint32_t key;
    std::uint64_t value;
  };

  static constexpr std::chrono::milliseconds backend_latency{20};

  Service();

  /// Answers one client's requests, in order. A supervisor must be running the stages.
  leat::Task<> attend(leat::TcpStream client);

  leat::Stage<std::string, std::uint32_t> parse;
  leat::Stage<std::uint32_t, Record> lookup;
  leat::Stage<Record, std::string> reply;

 private:
  leat::Task<std::string> answer(std::string request);
};

}  // namespace example
