#!/bin/sh
# Unpacks Debian 13's Arm NN for amd64 and arm64 into DIR, on an x86-64 Linux machine.
# Needs mmdebstrap, qemu-user-static and debian-archive-keyring, and installs nothing.
#
#     examples/debian-trees.sh DIR
#     refops run -b armnn:CpuRef --python DIR/python-amd64
#     refops run -b armnn:CpuAcc --python DIR/python-arm64
#
# Further arguments are packages whose aarch64 wheels it adds, to check their NEON kernels:
#
#     examples/debian-trees.sh DIR onnxruntime
#     refops run -b onnxruntime --python DIR/python-arm64
set -eu
mkdir -p "${1:?usage: debian-trees.sh DIR [PACKAGE]...}"
dir=$(cd "$1" && pwd)
shift

# tree ARCHITECTURE TRIPLET LOADER [PACKAGES]: a tree, and a launcher for its Python.
tree() {
    if [ ! -d "$dir/$1" ]; then
        rm -rf "$dir/$1.part"
        mmdebstrap --variant=extract --arch="$1" --include="python3 python3-numpy python3-pyarmnn \
            libarmnntfliteparser24t64 libarmnn-cpuref-backend33 ${4-}" trixie "$dir/$1.part"
        ln -s usr/lib "$dir/$1.part/lib"
        mv "$dir/$1.part" "$dir/$1"
    fi
    cat > "$dir/python-$1" <<END
#!/bin/sh
tree=\$(dirname "\$(realpath "\$0")")/$1
lib=\$tree/usr/lib/$2
export PYTHONHOME="\$tree/usr" PYTHONPATH="\$tree/wheels" PYTHONNOUSERSITE=1
exec $3 --library-path "\$lib:\$lib/blas:\$lib/lapack" "\$tree/usr/bin/python3" "\$@"
END
    chmod +x "$dir/python-$1"
}

tree amd64 x86_64-linux-gnu '"$lib/ld-linux-x86-64.so.2"'
tree arm64 aarch64-linux-gnu \
    'qemu-aarch64-static -cpu cortex-a72 -L "$tree" "$lib/ld-linux-aarch64.so.1"' \
    libarmnn-cpuacc-backend33

# qemu prefers this file to the host's, on which runtimes that look for Arm features crash.
mkdir -p "$dir/arm64/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf '%s\t: %s\n' processor "$core" Features 'fp asimd aes pmull sha1 sha2 crc32 cpuid' \
        'CPU implementer' 0x41 'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd08 \
        'CPU revision' 3
    echo
done > "$dir/arm64/proc/cpuinfo"

if [ $# -gt 0 ]; then
    uv pip install --target "$dir/arm64/wheels" --only-binary :all: --python-version 3.13 \
        --python-platform aarch64-manylinux_2_39 ml_dtypes "$@"
fi
