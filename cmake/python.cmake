# The Python package. It can be used where it is built: PYTHONPATH=build/python.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED DOC "DLPack's header: Debian's libdlpack-dev")

file(GLOB binding_sources CONFIGURE_DEPENDS python/native/*.c)
add_library(upwarp_python MODULE ${binding_sources})
target_compile_definitions(upwarp_python PRIVATE Py_LIMITED_API=0x030A0000) # abi3: Python 3.10 and newer
target_include_directories(upwarp_python SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(upwarp_python PRIVATE upwarp upwarp_flags Python::Module)
set_target_properties(upwarp_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY python/upwarp)

set(package ${PROJECT_BINARY_DIR}/python/upwarp)
file(MAKE_DIRECTORY ${package}/_bindings)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} python/upwarp/*.py python/upwarp/*.pyi)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${module} ${PROJECT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()

# An op's binding.py becomes a module of upwarp._bindings, which exports its public functions.
glob_ops(bindings binding.py)
set(imports)
set(public_names)
foreach(binding IN LISTS bindings)
  op_of_file(op ${binding})
  configure_file(${binding} ${package}/_bindings/_${op}.py COPYONLY)
  file(READ ${binding} text)
  string(REGEX MATCHALL "\ndef [a-z][a-z0-9_]*" names "${text}")
  list(TRANSFORM names REPLACE "\ndef " "")
  list(APPEND public_names ${names})
  list(JOIN names ", " names)
  string(APPEND imports "from ._${op} import ${names}\n")
endforeach()
list(JOIN public_names "\", \"" public_names)
file(CONFIGURE OUTPUT ${package}/_bindings/__init__.py CONTENT "${imports}\n__all__ = [\"${public_names}\"]\n")
