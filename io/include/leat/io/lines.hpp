#pragma once

#include <string>
#include <utility>

#include <leat/io/reader.hpp>
#include <leat/runtime/generator.hpp>

namespace leat {

namespace detail {

Generator<std::string> lines_of(Reader reader);

}  // namespace detail

/// The lines of `stream`, as `Reader::read_line` gives them. It borrows an lvalue, and owns an
/// rvalue. A cancellation or a failure, such as a line past `max_line`, ends the generator. To read
/// on after one, use a `Reader`.
template <class S>
Generator<std::string> lines(S&& stream, const ReaderOptions& options = {}) {
  static_assert(ReadableStream<S>,
                "lines takes a stream: for a file, write lines(co_await leat::File::open(path))");
  return detail::lines_of(Reader(std::forward<S>(stream), options));
}

}  // namespace leat
