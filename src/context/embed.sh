#!/bin/sh
# Prints a C table of the given files, so that the library carries its own macros.
# usage: embed.sh FOLDER FILE...
set -eu
folder=$1
shift

printf '#include "postgres.h"\n\n#include "context/embedded.h"\n\n'
echo 'const EmbeddedFile embedded_files[] = {'
for file in "$@"; do
    printf '{"%s",\n' "${file#"$folder"/}"
    sed -e 's/[\\"?]/\\&/g' -e 's/^/"/' -e 's/$/\\n"/' "$file"
    echo '},'
done
echo '{NULL, NULL}};'
