#!/bin/sh
# Runs one case on a device that has sh, mktemp and tar. refops adds FOLDER.
#
#     on_device.sh 'ssh board' /opt/runner FOLDER
#     on_device.sh 'adb shell -T' /data/local/tmp/runner FOLDER
connect=$1 program=$2 folder=$3

# The case goes in on standard input, and the results come back on standard output.
tar -C "$folder" -cf - . | $connect '
    work=$(mktemp -d) && trap "rm -rf \"$work\"" EXIT && cd "$work" && tar -xf - || exit 1
    '"$program"' . >&2
    status=$?
    for file in result*; do [ -e "$file" ] || exit $status; done
    tar -cf - result* || exit 1
    exit $status' >"$folder/returned.tar"
status=$?

if [ -s "$folder/returned.tar" ]; then tar -C "$folder" -xf "$folder/returned.tar" || exit 1; fi
exit $status
