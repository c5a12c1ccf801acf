#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/compile.h>

#include <leat/runtime/detail/text.hpp>
#include <leat/stages/report.hpp>

namespace leat {
namespace {

double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

std::string heading(std::string_view type, std::string_view name, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

std::string label_value(std::string_view name) {
  std::string value;
  while (!name.empty()) {
    const std::size_t length = detail::character_length(name);
    const char first = name.front();
    if (first == '\n') {
      value += "\\n";
    } else if (length == 0 || static_cast<unsigned char>(first) < ' ') {
      value += "\ufffd";
    } else {
      if (first == '"' || first == '\\') value += '\\';
      value += name.substr(0, length);
    }
    name.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return value;
}

class Page {
 public:
  explicit Page(const Report& report) : report_(report) {
    // Two series with the same labels would make Prometheus reject one.
    std::set<std::string> taken;
    for (const StageReport& stage : report.stages) {
      const std::string value = label_value(stage.name);
      std::string label = value;
      for (int number = 2; !taken.insert(label).second; ++number) {
        label = fmt::format("{}#{}", value, number);
      }
      labels_.push_back(std::move(label));
    }
  }

  template <class Get>
  void add(std::string_view type, std::string_view name, std::string_view help, Get get) {
    add_heading(type, name, help);
    for (std::size_t index = 0; index < labels_.size(); ++index) {
      add_sample(name, index, "", std::invoke(get, report_.stages[index]));
    }
  }

  void add_summary(std::string_view name, std::string_view help, Latency StageStats::* member) {
    add_heading("summary", name, help);
    for (std::size_t index = 0; index < labels_.size(); ++index) {
      const Latency& latency = report_.stages[index].*member;
      // With no samples, a 0 would pass for a very quick stage.
      const auto quantile = [&](Duration value) {
        return latency.samples == 0 ? "NaN" : fmt::to_string(in_seconds(value));
      };
      add_sample(name, index, R"(,quantile="0.5")", quantile(latency.p50));
      add_sample(name, index, R"(,quantile="0.99")", quantile(latency.p99));
      add_sample(fmt::format("{}_sum", name), index, "", latency.total_seconds);
      add_sample(fmt::format("{}_count", name), index, "", latency.samples);
    }
  }

  [[nodiscard]] std::string text() const { return fmt::to_string(text_); }

 private:
  void add_heading(std::string_view type, std::string_view name, std::string_view help) {
    text_.append(heading(type, fmt::format("leat_stage_{}", name), help));
  }

  template <class Value>
  void add_sample(std::string_view name, std::size_t stage, std::string_view more, Value value) {
    fmt::format_to(fmt::appender(text_), FMT_COMPILE("leat_stage_{}{{stage=\"{}\"{}}} {}\n"), name,
                   labels_[stage], more, value);
  }

  const Report& report_;
  std::vector<std::string> labels_;
  fmt::memory_buffer text_;
};

/// Several stages may have the bottleneck's name, as all unnamed ones do.
const StageReport* bottleneck_of(const Report& report) {
  const StageReport* busiest = nullptr;
  for (const StageReport& stage : report.stages) {
    if (stage.name != report.bottleneck) continue;
    if (busiest == nullptr || stage.utilization >= busiest->utilization) busiest = &stage;
  }
  return busiest;
}

std::string stage_metrics(const Report& report) {
  const StageReport* const bottleneck = bottleneck_of(report);
  Page page(report);
  page.add("gauge", "queued", "Items that wait for a worker.", &StageStats::queued);
  page.add("gauge", "workers", "Workers, idle ones included.", &StageStats::workers);
  page.add("gauge", "busy", "Workers in a handler.", &StageStats::busy);
  page.add("gauge", "blocked", "Workers that wait for room in a stage.", &StageStats::blocked);
  page.add("gauge", "ceiling", "How many workers may hold items at once.", &StageStats::ceiling);
  page.add("gauge", "utilization_ratio", "How much of what the stage could do it does.",
           &StageStats::utilization);
  page.add("gauge", "bottleneck", "1 for the stage that is the first to limit the flow.",
           [&](const StageReport& stage) { return &stage == bottleneck ? 1 : 0; });
  page.add("counter", "accepted_total", "Items that entered the queue.", &StageStats::accepted);
  page.add("counter", "done_total", "Items handled and passed on.", &StageStats::done);
  page.add("counter", "failed_total", "Items whose handler threw.", &StageStats::failed);
  page.add("counter", "dropped_total", "Items shed, withdrawn or cut short.", &StageStats::dropped);
  page.add("counter", "refused_total", "Items refused by a full queue.", &StageStats::refused);
  page.add("gauge", "bytes", "The weight of the items in the stage.", &StageStats::bytes);
  page.add("gauge", "retrying", "Items that wait to be tried again.", &StageStats::retrying);
  page.add("counter", "retries_total", "Items given to the handler again.", &StageStats::retries);
  const auto is = [](HeldBack reason) {
    return [reason](const StageReport& stage) { return stage.held_back == reason ? 1 : 0; };
  };
  page.add("gauge", "held_by_bytes", "1 while an injector waits because of max_bytes.",
           is(HeldBack::by_bytes));
  page.add("gauge", "held_by_rate", "1 while work waits because starts are rationed.",
           is(HeldBack::by_rate));
  page.add("gauge", "held_by_overload", "1 while the stage holds off from an overloaded backend.",
           is(HeldBack::by_overload));
  page.add_summary("wait_seconds", "Sampled time in the queue.", &StageStats::wait);
  page.add_summary("service_seconds", "Sampled time in the handler.", &StageStats::service);
  return page.text();
}

std::string loop_metrics(const std::vector<LoopStats>& loops) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view help, auto get) {
    text += heading("counter", name, help);
    for (const LoopStats& loop : loops) {
      const std::string runtime =
          loop.runtime == 0 ? "" : fmt::format(",runtime=\"{}\"", loop.runtime);
      text += fmt::format("{}{{loop=\"{}\"{}}} {}\n", name, loop.index, runtime,
                          std::invoke(get, loop));
    }
  };
  add("leat_loop_turns_total", "Batches of ready tasks that were run.", &LoopStats::turns);
  add("leat_loop_system_calls_total", "System calls for I/O and for waiting.",
      &LoopStats::system_calls);
  add("leat_loop_busy_seconds_total", "Time not spent waiting for work.",
      [](const LoopStats& loop) { return in_seconds(loop.busy); });
  add("leat_loop_cpu_seconds_total", "Processor time of the loop's thread.",
      [](const LoopStats& loop) { return in_seconds(loop.cpu); });
  return text;
}

}  // namespace

std::string prometheus(const Report& report) {
  return (report.stages.empty() ? "" : stage_metrics(report)) +
         (report.loops.empty() ? "" : loop_metrics(report.loops));
}

}  // namespace leat
