#pragma once

/// Defines what the linker's `--wrap=name` calls in place of `name`, and declares `__real_name`.
#define WRAP(result, name, ...)                 \
  extern "C" result __real_##name(__VA_ARGS__); \
  extern "C" result __wrap_##name(__VA_ARGS__)
