# Projects and cloud storage rest on Arrow: the libraries in the pyarrow wheel for Python builds,
# and installed ones, if there are any, for C++ builds.
frameloom_python_package(pyarrow_folder pyarrow)

function(frameloom_from_pyarrow target name)
  file(GLOB library "${pyarrow_folder}/lib${name}.so.*")
  if(NOT library)
    message(FATAL_ERROR "The build needs the Python package pyarrow")
  endif()
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${library}" INTERFACE_INCLUDE_DIRECTORIES "${pyarrow_folder}/include")
endfunction()

if(SKBUILD)
  frameloom_from_pyarrow(Arrow::arrow_shared arrow)
  frameloom_from_pyarrow(ArrowCompute::arrow_compute_shared arrow_compute)
  frameloom_from_pyarrow(Parquet::parquet_shared parquet)
  # This libparquet exports a whole OpenSSL of its own. The system's must come before it, or libcurl
  # and FFmpeg would run half of each.
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  target_link_libraries(frameloom PRIVATE
    "-Wl,--push-state,--no-as-needed,${OPENSSL_CRYPTO_LIBRARY},--pop-state")
else()
  find_package(Arrow QUIET)
endif()

if(NOT TARGET Arrow::arrow_shared)
  target_sources(frameloom PRIVATE src/no_arrow/cloud.cc src/no_arrow/queries.cc)
  target_sources(frameloom_cli PRIVATE src/no_arrow/commands.cc)
  return()
endif()

if(NOT SKBUILD)
  find_package(ArrowCompute REQUIRED)
  find_package(Parquet REQUIRED)
endif()
pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET simdjson>=3 pugixml yaml-cpp inih)
frameloom_sources(project_sources cloud catalog formats project)
target_sources(frameloom PRIVATE ${project_sources})
target_link_libraries(frameloom PUBLIC Arrow::arrow_shared
  PRIVATE ArrowCompute::arrow_compute_shared Parquet::parquet_shared PkgConfig::FORMATS)
frameloom_sources(project_commands cli/project)
target_sources(frameloom_cli PRIVATE ${project_commands})

# Only FAISS's graph code is linked. Its interface at that level is the same in 1.7.3 and 1.7.4.
find_package(OpenMP QUIET COMPONENTS CXX)
find_package(BLAS QUIET)
find_library(FAISS_LIBRARY faiss)
find_file(FAISS_HEADER faiss/Index.h)
if(FAISS_HEADER)
  file(STRINGS "${FAISS_HEADER}" faiss_version REGEX "^#define FAISS_VERSION_M?[A-Z]+ [0-9]+")
  string(REGEX REPLACE "[^0-9]" "" faiss_version "${faiss_version}")
endif()
if(FAISS_LIBRARY AND OpenMP_CXX_FOUND AND BLAS_FOUND AND faiss_version MATCHES "^17[34]$")
  target_sources(frameloom PRIVATE src/faiss/graph.cc)
  target_link_libraries(frameloom PRIVATE ${FAISS_LIBRARY} ${OpenMP_CXX_LIBRARIES} BLAS::BLAS)
else()
  target_sources(frameloom PRIVATE src/no_faiss/graph.cc)
endif()
