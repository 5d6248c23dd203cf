cmake_minimum_required(VERSION 3.21)
project(two_blobs LANGUAGES CXX)

find_package(lapgraph 0.1 REQUIRED)

add_executable(two_blobs two_blobs.cpp)
target_link_libraries(two_blobs PRIVATE lapgraph::lapgraph)
