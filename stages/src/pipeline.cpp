#include <leat/stages/pipeline.hpp>

namespace leat::detail {

PipelineParts::PipelineParts(const SupervisorOptions& options) : supervisor(options) {}
PipelineParts::~PipelineParts() = default;

Task<Report> run_pipeline(std::unique_ptr<PipelineParts> parts) {
  co_await parts->supervisor.run(parts->feed());
  co_return parts->supervisor.report();
}

}  // namespace leat::detail
