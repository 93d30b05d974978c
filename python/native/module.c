/* The module's table of functions. */
#include "native.h"

#define FUNCTION(name)                                                                                       \
    { #name, (PyCFunction)(void (*)(void))(name), METH_FASTCALL }

static PyMethodDef functions[] = {FUNCTION(describe_library),
                                  FUNCTION(infer),
                                  FUNCTION(run),
                                  FUNCTION(attach_torch),
                                  FUNCTION(run_directly),
                                  FUNCTION(allocate_buffer),
                                  FUNCTION(export_buffer),
                                  FUNCTION(check_contexts),
                                  FUNCTION(new_preparation),
                                  {NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "upwarp._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) { return index_ops() ? PyModule_Create(&definition) : NULL; }
