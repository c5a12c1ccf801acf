#pragma once

// A target judges any bytes at all, by comparing the parser with a plain model or with itself on
// the same bytes cut up differently. libFuzzer runs them, and so do the ordinary tests.

#include <cstddef>
#include <functional>
#include <random>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <leat/io/stream_pair.hpp>

namespace fuzz {

/// Makes the choices of a generator or a target, from a seed.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string pick(const std::vector<std::string>& words) { return words[below(words.size())]; }
  /// Up to `most` picks, joined.
  std::string join(const std::vector<std::string>& words, std::size_t most);
  /// The size of the next piece of an input that is cut up.
  std::size_t piece() { return 1 + below(below(4) == 0 ? 64 : 3); }

 private:
  std::mt19937 random_;
};

struct Target {
  std::string_view name;
  /// Makes an input that is valid, or nearly so.
  std::string (*generate)(Dice& dice);
  /// Throws if the parser gets `bytes` wrong. The dice choose the limits and the cuts.
  void (*judge)(std::string_view bytes, Dice& dice);

  /// An input's first byte seeds the dice, so that the fuzzer controls them too.
  [[nodiscard]] std::string seed(unsigned number) const;
  void run(std::string_view input) const;
};

using Targets = std::vector<Target>;

Targets io_targets();
Targets http2_targets();
Targets http_client_targets();
Targets http_parser_targets();
Targets http_server_targets();
Targets postgres_targets();
Targets redis_targets();
Targets rpc_targets();
Targets websocket_targets();
/// Those of the parts that are built.
Targets all_targets();

/// Throws a `std::logic_error` that says where, unless `holds`.
void expect(bool holds, std::source_location where = std::source_location::current());

/// Sends `bytes` to `serve` under `simulate`, at most `capacity` at a time, and then the end of the
/// stream. Gives all that came back. No time may pass, since a server has nothing to wait for.
std::string converse(const std::function<leat::Task<>(leat::MemoryStream)>& serve,
                     std::string_view bytes, std::size_t capacity);

}  // namespace fuzz
