from Cython.Build import cythonize
from setuptools import Extension, setup

import lapgraph

extension = Extension(
    "many_queries",
    ["many_queries.pyx"],
    include_dirs=[lapgraph.get_include()],
    extra_compile_args=["-std=c++17", "-pthread", "-ffp-contract=off"],
)
setup(ext_modules=cythonize(extension))
