// A program that knows nothing of leat loads a library that uses it.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

int main(int /*argc*/, char** argv) {
  void* const plugin = dlopen(argv[1], RTLD_NOW);
  if (plugin == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return EXIT_FAILURE;
  }
  const auto add = reinterpret_cast<int (*)(int, int)>(dlsym(plugin, "plugin_add"));
  return add(3, 4) == 7 ? EXIT_SUCCESS : EXIT_FAILURE;
}
