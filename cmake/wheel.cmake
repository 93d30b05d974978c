# The native part of the wheel. It shares PyTorch's copy of the CUDA runtime, NVIDIA's own wheel: a process
# loads only one, and a copy of ours could be too old for the next PyTorch.
set(library_path $ORIGIN $ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib ${CUDAToolkit_LIBRARY_DIR})
set_target_properties(upwarp upwarp_python upwarp_cli PROPERTIES INSTALL_RPATH "${library_path}")
set_target_properties(upwarp PROPERTIES VERSION ${PROJECT_VERSION_MAJOR}) # a wheel cannot hold links
install(TARGETS upwarp upwarp_python LIBRARY DESTINATION upwarp NAMELINK_SKIP)
install_cli(upwarp)
install(DIRECTORY ${package}/_bindings DESTINATION upwarp PATTERN __pycache__ EXCLUDE)
