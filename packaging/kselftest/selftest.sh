#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# selftest.sh [ARGUMENT...]: runs `ustack selftest`, on a system that may have only a shell.
# Without the module it judges the kernel's own unwinder. The exit status is kselftest's.
case $0 in
*/*) bin=${0%/*}/bin ;;
*) bin=./bin ;;
esac
ksft_skip=4

# mount_unless FILE TYPE FOLDER. After a failure, the tests that need it name what is missing.
mount_unless() {
    [ -e "$1" ] || { "$bin/busybox" mkdir -p "$3" && "$bin/busybox" mount -t "$2" "$2" "$3"; }
}

mount_unless /proc/self proc /proc
mount_unless /sys/devices sysfs /sys
mount_unless /dev/null devtmpfs /dev
mount_unless /sys/kernel/tracing/events tracefs /sys/kernel/tracing

case " $* " in
*" --unwinder"[=\ ]*) ;;
*) [ -e /dev/ustack ] || set -- --unwinder perf "$@" ;;
esac
# The kselftest runner preloads a library that was built for the system's C library.
unset LD_PRELOAD
"$bin/ustack" selftest "$@"
status=$?
[ $status != 2 ] || status=$ksft_skip
exit $status
