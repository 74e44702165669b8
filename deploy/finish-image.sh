#!/bin/sh
# The last step of building an image's packages: install Foldlink, cut what it never loads, and
# compile a tier's loops for some levels of processor, or for all.
# usage: finish-image.sh [TIER [LEVEL]...]
set -eu
uv pip install --no-deps /wheel/*.whl

cd /opt/foldlink/lib/python3*/site-packages
for package in cvxpy networkx numba numpy scipy; do
    [ ! -d $package ] || find $package -name tests -type d -prune -exec rm -r {} +
done
# SCS has a solver of its own, and of OpenMM's force fields only Amber's is used.
rm -rf scs/_scs_mkl.* openmm/app/data/charmm* OpenMM.libs/include
# ONNX Runtime's GPU half is of no use without CUDA's libraries.
[ -d nvidia ] || rm -f onnxruntime/capi/libonnxruntime_providers_cuda.so

[ $# = 0 ] || /opt/foldlink/bin/python -m foldlink.runtime.kernels /opt/foldlink/kernels "$@"
