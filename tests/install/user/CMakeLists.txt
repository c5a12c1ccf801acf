cmake_minimum_required(VERSION 3.18)
project(user CXX)

separate_arguments(parts UNIX_COMMAND "$ENV{PARTS}")
find_package(leat $ENV{VERSION} REQUIRED COMPONENTS ${parts} OPTIONAL_COMPONENTS imaginary)

add_executable(app app.cpp)
target_link_libraries(app leat::leat)

list(TRANSFORM parts PREPEND leat::)
add_executable(parts parts.cpp)
target_link_libraries(parts ${parts} leat::leat)

function(expect_refusal)
  find_package(leat ${ARGN} QUIET)
  if(leat_FOUND)
    message(FATAL_ERROR "find_package(leat ${ARGN}) should have failed")
  endif()
endfunction()
expect_refusal(COMPONENTS imaginary)
expect_refusal(0.0)
expect_refusal(99)
