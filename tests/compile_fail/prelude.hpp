// What every mistake may use.

#include <chrono>
#include <memory>
#include <string>

#include <leat/io.hpp>
#include <leat/stages.hpp>

using namespace std::chrono_literals;

struct Job {
  std::string name;
};

leat::Task<int> fetch(int id);
leat::Task<> drain(leat::Channel<Job>& jobs);
int compute(int id);
