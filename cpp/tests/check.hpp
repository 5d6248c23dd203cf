// Declaring tests, and checking inside them.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace testing {

struct Test {
  const char* name;
  void (*run)();
};

inline std::vector<Test> tests;

/// Not a std::exception, so that no test or library code takes it for one of its own.
struct Failure {
  std::string message;
};

inline void check(bool holds, const char* file, int line, const char* claim) {
  if (!holds) throw Failure{std::string(file) + ":" + std::to_string(line) + ": " + claim};
}

/// Whether call() throws an Error whose message holds `words`.
template <class Error, class Call>
bool throws(const char* words, Call&& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

}  // namespace testing

#define TEST(name)                                     \
  static void name();                                  \
  [[maybe_unused]] static const bool name##_listed =   \
      (testing::tests.push_back({#name, name}), true); \
  static void name()

#define CHECK(...) testing::check((__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)
#define CHECK_THROWS(Error, words, ...) CHECK(testing::throws<Error>(words, [&] { __VA_ARGS__; }))
#define CHECK_REFUSED(words, ...) CHECK_THROWS(std::invalid_argument, words, __VA_ARGS__)
