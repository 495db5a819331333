# The layers that parse files, built again under AddressSanitizer and UBSan.
frameloom_sources(reader_sources base io media no_cuda)
add_executable(fuzz_readers fuzz_readers.cc ${PROJECT_SOURCE_DIR}/src/no_arrow/cloud.cc ${reader_sources})
frameloom_compile_by_folder(fuzz_readers)
target_include_directories(fuzz_readers PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fuzz_readers PRIVATE frameloom_internal)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(fuzz_readers PRIVATE ${sanitizers} -O0 -g1 -D_GLIBCXX_ASSERTIONS)
target_link_options(fuzz_readers PRIVATE ${sanitizers})
