#pragma once

// Stages: queues whose worker counts tune themselves.

#include <leat/runtime.hpp>
#include <leat/stages/handlers.hpp>
#include <leat/stages/options.hpp>
#include <leat/stages/pipeline.hpp>
#include <leat/stages/report.hpp>
#include <leat/stages/stage.hpp>
#include <leat/stages/stats.hpp>
#include <leat/stages/supervisor.hpp>
