# SPDX-License-Identifier: GPL-2.0-only
# The files that differ from one boot to the next, made by vm/run in its working folder.
# shellcheck shell=bash disable=SC2154

make_initramfs() {
    mkdir -p "$work/initramfs/bin"
    cp "$guest/root/usr/bin/busybox" "$work/initramfs/bin"
    cp "$checkout/vm/early-init" "$work/initramfs/init"
    cp -r "$kernel_folder/boot" "$work/initramfs"
    (cd "$work/initramfs" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs.cpio"
}

# Everything that lies over the guest's root: the build, the modules, and the user's job.
make_job_disk() {
    local tree=$work/job stage=$checkout/build/$arch/stage path name release
    mkdir -p "$tree"/{job,out,opt/vm,opt/ustack,usr,home/user}
    chmod 1777 "$tree/home/user"
    for path in "${added[@]}"; do
        name=$(basename "$(realpath -s "$path")")
        [[ ! -e $tree/job/$name ]] || die "two of the files to add are named '$name'"
        cp -R -H --preserve=mode,timestamps "$path" "$tree/job/$name"
    done

    cp "$checkout/vm/init" "$tree/opt/vm"
    ((${#command[@]} == 0)) || printf '%s\0' "${command[@]}" >"$tree/opt/vm/command"
    [[ -z $debug ]] || touch "$tree/opt/vm/debug"
    [[ ! -d $stage ]] || cp -a "$stage/." "$tree/opt/ustack"

    cp -r "$kernel_folder/lib" "$tree/usr"
    release=$(basename "$tree"/usr/lib/modules/*)
    if [[ -d $modules/modules ]]; then
        cp -r "$modules/modules" "$tree/opt/ustack"
        cp -r "$modules/modules" "$tree/usr/lib/modules/$release/extra"
    fi
    depmod --basedir "$tree/usr" "$release"
    # The guest's ordinary user must get at the build, whatever the umask was.
    chmod -R a+rX "$tree/opt"
    mkfs.erofs --quiet --all-root "$work/job.erofs" "$tree" >/dev/null
}
