# shellcheck shell=bash
# Sourced from the top of the checkout by the scripts that need a library with sanitizers.

runtime_dir=$(clang -print-runtime-dir)
machine=$(uname -m)
export PATH=/usr/lib/ccache:$PATH

# Builds in a copy of the checkout, .build/NAME, which becomes the current folder.
# usage: build_copy NAME CFLAGS [SOURCES [LIBRARIES]]
build_copy() {
    local flags="-g -fno-omit-frame-pointer -fsanitize=address,undefined $2"
    local wrap=-Wl,--wrap=AllocSetContextCreateInternal
    test/bin/copy "$1"
    cd ".build/$1" || exit
    mkdir -p src/testing
    # shellcheck disable=SC2086
    cp -a test/sanitize/contexts.c ${3:-} src/testing
    cp -a test/sanitize/client.c src/cli/sanitizer_options.c
    make -s -j"$(nproc)" CC=clang CFLAGS="-w -fPIC -fno-strict-aliasing $flags" \
        LDFLAGS_SL="-shared-libasan $wrap ${4:-}" all
}

# From here on, each cluster starts with the sanitizers' runtime, and has their reports in its log.
preload_runtime() {
    preload_dir=$(mktemp -d /tmp/transformer-preload.XXXXXX)
    trap 'rm -rf "$preload_dir"' EXIT

    # An empty library that starts the runtime first. Otherwise p11-kit's constructor does, from
    # inside newlocale(), and the server hangs on the C library's locale lock.
    clang -shared -fPIC -fsanitize=address -Wl,-z,initfirst -x c /dev/null -o "$preload_dir/first.so"
    chmod -R a+rX "$preload_dir"
    export SERVER_SETTINGS=jit=off
    export SERVER_VARIABLES="UBSAN_OPTIONS=print_stacktrace=1 \
        LD_PRELOAD=$runtime_dir/libclang_rt.asan-$machine.so:$preload_dir/first.so \
        ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:malloc_context_size=8:handle_abort=1"
}
