find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS *.cc)
add_executable(frameloom_tests ${test_sources})
target_link_libraries(frameloom_tests PRIVATE frameloom_cli GTest::gtest_main)
gtest_discover_tests(frameloom_tests)
