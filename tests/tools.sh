# Finds or installs what the tests need. Sourced by the scripts beside it.

# need COMMAND:PACKAGE... installs the Debian package of each command, or absolute path, that is missing.
need() {
    local missing=() pair root=()
    for pair in "$@"; do
        case $pair in
            /*) compgen -G "${pair%%:*}" ;;
            *) command -v "${pair%%:*}" ;;
        esac >/dev/null || missing+=("${pair#*:}")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "The tests need these packages, by their Debian names: ${missing[*]}" >&2
        return 1
    fi
    echo "Installing system packages: ${missing[*]}"
    [ "$(id -u)" = 0 ] || root=(sudo)
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Puts nvcc on PATH and NVRTC on the library path: the machine's own toolkit, or else conda-forge's in the user's cache.
# Fails if there is neither a toolkit nor micromamba to install one.
find_toolkit() {
    local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/deepmap/cuda"
    if command -v nvcc >/dev/null; then
        prefix=$(dirname "$(dirname "$(command -v nvcc)")")
    elif [ ! -e "$prefix/lib/libnvrtc.so" ]; then
        command -v micromamba >/dev/null || return 1
        echo "Installing nvcc and NVRTC from conda-forge into $prefix"
        micromamba create -y -q -p "$prefix" -c conda-forge cuda-version=13.0 \
            cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-nvrtc-dev || exit 1
    fi
    # Only NVRTC's folder, since conda-forge's `lib` also has a C++ library that would shadow the system's.
    local libraries
    libraries=$(dirname "$(readlink -f "$(ls "$prefix"/lib*/libnvrtc.so | head -n 1)")")
    export PATH="$PATH:$prefix/bin" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries"
}

# quietly COMMAND... shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { printf '%s\nfailed: %s\n' "$output" "$*" >&2; return 1; }
}

# extract_files PAGE FOLDER writes each block of a page whose fence has a name after its language to a file of that name.
extract_files() {
    awk -v folder="$2" '/^```/ { file = $2; next } file { print > (folder "/" file) }' "$1"
}

# install_package FOLDER PROFILE builds deepmap as a user would, and installs it in FOLDER/prefix.
install_package() {
    need cmake:cmake make:make cc:gcc
    quietly cmake -S . -B "$1/package" -DDEEPMAP_CARGO_PROFILE="$2" \
        -DDEEPMAP_CARGO_TARGET_DIR="$(realpath -m "${CARGO_TARGET_DIR:-target}")" -DCMAKE_INSTALL_LIBDIR=lib
    quietly cmake --build "$1/package"
    quietly cmake --install "$1/package" --prefix "$1/prefix"
}

# build_tests FOLDER NAME OPTION... builds the C, C++ and Fortran tests in FOLDER/NAME, on the package in FOLDER/prefix.
build_tests() {
    quietly cmake -S tests -B "$1/$2" -DCMAKE_PREFIX_PATH="$1/prefix" "${@:3}"
    quietly cmake --build "$1/$2" --parallel "$(nproc)"
}
