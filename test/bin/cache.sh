# shellcheck shell=bash
# The cache keeps what is slow to make: servers, Python environments and lint verdicts. It is
# outside the checkout, so that every clone shares it and the server's user can read it.

cache=${TRANSFORMER_CACHE:-/var/tmp/transformer-cache-$UID}
umask 022
mkdir -p "$cache"
if [ ! -O "$cache" ] || [ -L "$cache" ]; then
    echo "$cache is not a folder of your own; set TRANSFORMER_CACHE to another" >&2
    exit 1
fi

# Runs a command that fills the folder, unless it has succeeded before. Other callers wait for it.
# usage: fill_once FOLDER COMMAND...
fill_once() (
    flock 9
    [ ! -e "$1/ready" ] || exit 0
    echo "Installing: $1" >&2
    rm -rf "$1"
    log=$1.log
    trap 'tail -n 30 "$log" >&2' EXIT
    ("${@:2}") >"$log" 2>&1 9>&-
    trap - EXIT
    touch "$1/ready"
) 9>"$1.lock"

# A short name for what is on standard input.
digest() {
    cksum | cut -d ' ' -f 1
}
