/* Hands the generated parser to py-tree-sitter. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

const void *tree_sitter_llvm_ir(void);

static PyObject *language(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
    return PyCapsule_New((void *)tree_sitter_llvm_ir(), "tree_sitter.Language", NULL);
}

static PyMethodDef methods[] = {
    {"language", language, METH_NOARGS, "The tree-sitter language of LLVM IR."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_grammar", .m_methods = methods};

PyMODINIT_FUNC PyInit__grammar(void) { return PyModuleDef_Init(&module); }
