foreach(program decode_limit kernel_speed)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE frameloom frameloom_internal)
endforeach()
