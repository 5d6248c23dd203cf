// Runs every test on each instruction set that this processor has.
#include <cstdio>

#include "check.hpp"
#include "lapgraph/core/cpu.hpp"

int main() {
  int passed = 0, failed = 0;
  for (const bool avx2 : {true, false}) {
    if (avx2 && !lapgraph::cpu_has_avx2()) continue;
    lapgraph::allow_avx2(avx2);
    for (const testing::Test& test : testing::tests) {
      const auto fail = [&](const char* why) {
        std::printf("%s (%s): %s\n", test.name, avx2 ? "AVX2" : "portable", why);
        ++failed;
      };
      try {
        test.run();
        ++passed;
      } catch (const testing::Failure& failure) {
        fail(failure.message.c_str());
      } catch (const std::exception& error) {
        fail(error.what());
      }
    }
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
