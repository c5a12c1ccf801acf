// Counts the lines, words and bytes of standard input, on every core and in flat memory.
//
// The rule is that of `LC_ALL=C wc` in coreutils 9.1: a printable character starts a word, white
// space ends it, and any other byte does neither.

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"

namespace {

enum class Kind : unsigned char { other, space, printable };

constexpr auto kinds = [] {
  std::array<Kind, 256> table{};
  for (std::size_t c = '!'; c <= '~'; ++c) table[c] = Kind::printable;
  for (std::size_t c = '\t'; c <= '\r'; ++c) table[c] = Kind::space;
  table[' '] = Kind::space;
  return table;
}();

struct Counts {
  std::uint64_t lines = 0;
  std::uint64_t words = 0;
  std::uint64_t bytes = 0;
  /// The first and last kinds that are not `other`, which tell whether a word spans two chunks.
  Kind first = Kind::other;
  Kind last = Kind::other;

  void append(const Counts& next) {
    lines += next.lines;
    words += next.words;
    bytes += next.bytes;
    if (last == Kind::printable && next.first == Kind::printable) --words;
    if (next.last != Kind::other) last = next.last;
  }
};

Counts count_chunk(const leat::Buffer& chunk) {
  Counts counts{.bytes = chunk.size()};
  for (const char c : chunk) {
    const Kind kind = kinds[static_cast<unsigned char>(c)];
    if (kind == Kind::other) continue;
    if (counts.first == Kind::other) counts.first = kind;
    counts.lines += c == '\n';
    counts.words += kind == Kind::printable && counts.last != Kind::printable;
    counts.last = kind;
  }
  return counts;
}

/// As in `wc`, the columns fit a file's size, and are seven wide where that is not known.
std::size_t column_width() {
  struct stat input = {};
  if (fstat(STDIN_FILENO, &input) != 0 || !S_ISREG(input.st_mode)) return 7;
  return fmt::formatted_size("{}", input.st_size);
}

leat::Task<> word_count() {
  Counts total;
  leat::Stage<leat::Buffer, Counts> count(
      {.name = "count", .capacity = 64, .runs_on = leat::RunsOn::all_loops, .ordered = true},
      count_chunk);
  leat::Stage<Counts> sum({.name = "sum", .max_workers = 1},
                          [&](const Counts& counts) { total.append(counts); });
  count.set_next(sum);

  leat::Supervisor supervisor(count, sum);
  co_await supervisor.run([&]() -> leat::Task<> {
    leat::PipeStream in = leat::standard_input();
    while (true) {
      leat::Buffer chunk = co_await in.receive();
      if (chunk.empty()) co_return;
      // This waits while the queue is full, which is all that keeps memory flat.
      co_await count.inject(std::move(chunk));
    }
  });

  const std::string line = fmt::format("{0:{3}} {1:{3}} {2:{3}}\n", total.lines, total.words,
                                       total.bytes, column_width());
  leat::PipeStream out = leat::standard_output();
  co_await out.write(line);
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Prints the lines, words and bytes of standard input, as wc does.");
  return program.run(argc, argv,
                     [] { return leat::run_main({.threads = leat::core_count()}, word_count); });
}
