#include <leat/io/lines.hpp>

namespace leat {

Generator<std::string> detail::lines_of(Reader reader) {
  while (std::optional<std::string> line = co_await reader.read_line()) co_yield std::move(*line);
}

}  // namespace leat
