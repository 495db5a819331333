# S3, GCS and Azure come from Arrow: the library in the pyarrow wheel for Python builds, and an
# installed one, if there is any, for C++ builds.
frameloom_python_package(pyarrow_folder pyarrow)
if(SKBUILD)
  file(GLOB arrow_library "${pyarrow_folder}/libarrow.so.*")
  if(NOT arrow_library)
    message(FATAL_ERROR "The build needs the Python package pyarrow")
  endif()
  add_library(Arrow::arrow_shared SHARED IMPORTED)
  set_target_properties(Arrow::arrow_shared PROPERTIES
    IMPORTED_LOCATION "${arrow_library}" INTERFACE_INCLUDE_DIRECTORIES "${pyarrow_folder}/include")
else()
  find_package(Arrow QUIET)
endif()

if(TARGET Arrow::arrow_shared)
  frameloom_sources(cloud_sources cloud)
  target_sources(frameloom PRIVATE ${cloud_sources})
  target_link_libraries(frameloom PRIVATE Arrow::arrow_shared)
else()
  target_sources(frameloom PRIVATE src/no_cloud/stub.cc)
endif()
