#!/usr/bin/env bash
# Builds the libraries that the released command links statically, for glibc 2.17, into the cache.
# The host's own static libraries need the host's glibc, so these are built from its source packages.
# Usage: static-libraries.sh x86_64|aarch64
set -euo pipefail
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/common.sh"

architecture=$1
prefix=$(static_libraries_folder "$architecture")
sources=$(static_libraries_folder sources)

# Each source package, and the file in it that has its licence.
declare -A licences=([bzip2]=LICENSE [expat]=expat/COPYING [jansson]=LICENSE [libarchive]=COPYING
    [libzstd]=LICENSE [pcre2]='LICENCE*' [xz-utils]=COPYING [zlib]=LICENSE)

# apt checks the sources against the distribution's signed index. It gets a configuration of its
# own, so that the host needs no deb-src lines and no root.
download_sources() {
    local folder=$work/apt package
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder"
        -o APT::Sandbox::User="$(id -un)")
    mkdir -p "$folder/lists/partial" "$folder/unpacked"
    # A security suite drops a file as soon as it is replaced. The other suites take its fixes.
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' \
        "Origin: $(source /etc/os-release && echo "${NAME%% *}")" |
        sed -E '/-(security|backports) main$/d' | sort -u >"$folder/sources.list"
    if [[ ! -s $folder/sources.list ]]; then
        echo "apt knows no Debian or Ubuntu archive to take sources from. Run apt-get update." >&2
        return 1
    fi
    cd "$folder"
    "${apt[@]}" update
    "${apt[@]}" source --download-only --only-source "${!licences[@]}"
    for package in "${!licences[@]}"; do
        dpkg-source --no-copy -x "$package"_*.dsc "unpacked/$package"
    done
    mv unpacked "$sources"
}

# cmake_build PACKAGE TARGET [OPTIONS]
cmake_build() {
    cmake -S "$1" -B "$1/out" -G Ninja "${old_glibc_options[@]}" -DCMAKE_INSTALL_PREFIX="$prefix" \
        -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG" \
        -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "${@:3}"
    ninja -C "$1/out" "$2"
}

build_compression_libraries() {
    (cd zlib && ./configure --static --prefix="$prefix" && make libz.a && make install)

    make -C bzip2 libbz2.a CC="$CC" AR="$AR" RANLIB="$RANLIB" CFLAGS="$CFLAGS"
    cp bzip2/libbz2.a "$prefix/lib"
    cp bzip2/bzlib.h "$prefix/include"

    cmake_build xz-utils liblzma -DCREATE_XZ_SYMLINKS=OFF -DCREATE_LZMA_SYMLINKS=OFF
    cmake --install xz-utils/out --component liblzma_Development

    make -C libzstd/lib install-static install-includes PREFIX="$prefix" ZSTD_LIB_COMPRESSION=0 \
        ZSTD_LIB_DICTBUILDER=0 ZSTD_LEGACY_SUPPORT=0
}

build_libarchive() {
    local feature options=()
    for feature in ACL CAT CNG CPIO EXPAT LIBB2 LIBXML2 LZ4 OPENSSL PCRE2POSIX PCREPOSIX TAR TEST \
        UNZIP WERROR XATTR; do
        options+=("-DENABLE_$feature=OFF")
    done
    cmake_build libarchive archive_static "${options[@]}"
    cp libarchive/out/libarchive/libarchive.a "$prefix/lib"
    cp libarchive/libarchive/archive{,_entry}.h "$prefix/include"
    # Without one of these, libarchive builds all the same, and runs an external program instead.
    for feature in LIBZ LIBBZ2 LIBLZMA LIBZSTD; do
        grep -q "^#define HAVE_$feature 1" libarchive/out/config.h || {
            echo "libarchive did not find $feature"
            return 1
        }
    done
}

write_notices() {
    local package
    echo "The cudaguard command contains these libraries, each under its own licence."
    for package in $(printf '%s\n' "${!licences[@]}" | sort); do
        printf '\n\n==== %s %s ====\n\n' "$package" \
            "$(dpkg-parsechangelog -l "$package/debian/changelog" -S Version)"
        # shellcheck disable=SC2086 # the name may be a pattern
        cat "$package"/${licences[$package]}
        printf '\n---- The copyright holders and licences of its files ----\n\n'
        cat "$package/debian/copyright"
    done
}

build_all() {
    local package
    for package in "${!licences[@]}"; do
        [[ -d $sources/$package ]] || rm -rf "$sources"
    done
    [[ -d $sources ]] || download_sources
    rm -rf "$prefix"
    mkdir -p "$prefix"/{include,lib}
    cp -a "$sources" "$work/build"
    cd "$work/build"

    use_old_glibc "$architecture"
    export CC=$architecture-linux-gnu-gcc AR=$architecture-linux-gnu-ar
    export RANLIB=$architecture-linux-gnu-ranlib CFLAGS="$old_glibc_flags -O2 -fPIC"
    MAKEFLAGS=-j$(nproc)
    export MAKEFLAGS

    build_compression_libraries
    build_libarchive
    cmake_build expat/expat install -DEXPAT_BUILD_DOCS=OFF -DEXPAT_BUILD_EXAMPLES=OFF \
        -DEXPAT_BUILD_TESTS=OFF -DEXPAT_BUILD_TOOLS=OFF -DEXPAT_DTD=OFF -DEXPAT_SHARED_LIBS=OFF
    cmake_build jansson install -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF \
        -DJANSSON_WITHOUT_TESTS=ON
    cmake_build pcre2 install -DPCRE2_BUILD_PCRE2GREP=OFF -DPCRE2_BUILD_TESTS=OFF \
        -DPCRE2_SUPPORT_JIT=ON
    write_notices >"$prefix/THIRD-PARTY-NOTICES"
}

mkdir -p "$(dirname "$prefix")"
exec 9>"$(dirname "$prefix")/lock"
flock 9
stamp=$(cat "$0" && declare -f use_old_glibc)
[[ -e $prefix/complete && $(<"$prefix/complete") == "$stamp" ]] && exit

say "Building the static libraries for $architecture into $prefix"
work=$(mktemp -d)
exec 8>&2
trap '(($? == 0)) || tail -n 40 "$work/log" >&8; rm -rf "$work"' EXIT
build_all >"$work/log" 2>&1
echo "$stamp" >"$prefix/complete"
