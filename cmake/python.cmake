# The extension module, and its type stub.
find_package(nanobind CONFIG REQUIRED)
frameloom_sources(python_sources python)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${python_sources})
frameloom_compile_by_folder(_core)
target_link_libraries(_core PRIVATE frameloom_cli)
# Keeps our static CUDA runtime apart from torch's, and a wheel's FFmpeg from any other.
target_link_options(_core PRIVATE "LINKER:--exclude-libs,ALL")
# An FFmpeg outside the system's folders is found again where the build found it.
set(library_folders ${FFMPEG_LIBRARY_DIRS})
list(REMOVE_ITEM library_folders ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
list(PREPEND library_folders "$ORIGIN/../pyarrow" "$ORIGIN/../nvidia/cu13/lib")
set_target_properties(_core PROPERTIES INSTALL_RPATH "${library_folders}")

add_custom_command(OUTPUT _core.pyi DEPENDS _core cmake/write_stub.py
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/write_stub.py $<TARGET_FILE_DIR:_core>)
add_custom_target(python_module ALL DEPENDS _core.pyi)

install(TARGETS _core LIBRARY DESTINATION frameloom COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_BINARY_DIR}/_core.pyi DESTINATION frameloom COMPONENT python EXCLUDE_FROM_ALL)
