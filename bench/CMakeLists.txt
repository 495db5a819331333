foreach(program decode_limit kernel_speed read_case)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE frameloom frameloom_internal)
endforeach()
