# shellcheck shell=bash
# Sourced from the top of the checkout by the scripts that need a library with sanitizers.

runtime_dir=$(clang -print-runtime-dir)
machine=$(uname -m)

# Builds in a copy of the checkout, which becomes the current folder.
# usage: build_copy FOLDER CFLAGS [SOURCES [LIBRARIES]]
build_copy() {
    local flags="-g -fno-omit-frame-pointer -fsanitize=address,undefined $2"
    local wrap=-Wl,--wrap=AllocSetContextCreateInternal
    mkdir -p "$1"
    find "$1" ! -type d ! -name '*.[od]' ! -path "$1/.build/*" -delete
    cp -a Makefile transformer.control docs expected sql test "$1"
    find src -type f ! -name '*.[od]' -exec cp -a --parents -t "$1" {} +
    cd "$1" || exit
    mkdir -p src/testing
    # shellcheck disable=SC2086
    cp -a test/sanitize/contexts.c ${3:-} src/testing
    make -s -j"$(nproc)" CC=clang CFLAGS="-w -fPIC -fno-strict-aliasing $flags" \
        LDFLAGS_SL="-shared-libasan $wrap ${4:-}" all
}

# Starts a cluster in $dir that lasts until the script ends. Reports go to its log.
start_server() {
    dir=$(mktemp -d /tmp/transformer.XXXXXX)
    trap 'test/bin/cluster stop "$dir"' EXIT
    test/bin/cluster start "$dir" fsync=off jit=off

    # An empty library that starts the runtime first. Otherwise p11-kit's constructor does, from
    # inside newlocale(), and the server hangs on the C library's locale lock.
    clang -shared -fPIC -fsanitize=address -Wl,-z,initfirst -x c /dev/null -o "$dir/first.so"
    chmod 644 "$dir/first.so"
    LD_PRELOAD="$runtime_dir/libclang_rt.asan-$machine.so $dir/first.so" \
        UBSAN_OPTIONS=print_stacktrace=1 \
        ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:malloc_context_size=8:handle_abort=1 \
        test/bin/cluster ctl "$dir" restart
    # shellcheck source=/dev/null
    . "$dir/env"
}

# Shows the reports in the log, and fails if there is one.
check_log() {
    ! grep -a -A 40 -E 'ERROR: AddressSanitizer|runtime error:|terminated by signal' "$dir/server/log"
}
