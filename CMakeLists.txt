cmake_minimum_required(VERSION 3.20)
project(lapgraph VERSION 0.1.0 LANGUAGES CXX)

option(LAPGRAPH_PYTHON "Build the Python extension" ${SKBUILD})
option(LAPGRAPH_WERROR "Treat compiler warnings as errors" OFF)

find_package(Threads REQUIRED)

add_library(lapgraph INTERFACE)
add_library(lapgraph::lapgraph ALIAS lapgraph)
target_include_directories(lapgraph INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_compile_features(lapgraph INTERFACE cxx_std_17)
target_link_libraries(lapgraph INTERFACE Threads::Threads)
# A fused multiply-add rounds differently, which would move points across the radius.
target_compile_options(lapgraph INTERFACE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-ffp-contract=off>)

if(LAPGRAPH_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE lapgraph::lapgraph)
  if(NOT MSVC)
    target_compile_options(_core PRIVATE -Wall -Wextra -Wshadow -fno-math-errno
                                         $<$<BOOL:${LAPGRAPH_WERROR}>:-Werror>)
  endif()
  install(TARGETS _core DESTINATION lapgraph)
endif()
