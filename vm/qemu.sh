# SPDX-License-Identifier: GPL-2.0-only
# The QEMU command line for one run of vm/run, with paths relative to its working folder.
# shellcheck shell=bash disable=SC2154

add_disk() {
    qemu+=(-drive "file=$1.erofs,format=raw,if=none,readonly=on,id=$1"
        -device "virtio-blk-$bus,drive=$1,serial=$1")
}

# add_port NAME [INPUT]: what the guest writes to the port lands in the file NAME.
add_port() {
    : >"$work/$1"
    qemu+=(-chardev "file,id=$1,path=$1,append=on${2:+,input-path=$2}"
        -device "virtserialport,chardev=$1,name=$1")
}

choose_machine() {
    local cpu=max bus console
    case $arch in
    x86_64) qemu=(-M q35) bus=pci console=ttyS0 ;;
    s390x) qemu=(-M s390-ccw-virtio) bus=ccw console=ttysclp0 ;;
    aarch64) qemu=(-M virt) bus=pci console=ttyAMA0 cpu=max,pauth-impdef=on ;;
    esac
    qemu=("qemu-system-$arch" "${qemu[@]}" -cpu "$cpu" -accel "$accelerator" -smp "$cpus"
        -m "$memory" -nodefaults -no-user-config -display none -nic none -no-reboot
        -action panic=shutdown -serial file:console -kernel image -initrd initramfs.cpio
        -append "console=$console loglevel=5 panic=-1 oops=panic${debug:+ nokaslr}")
    [[ -z $icount ]] || qemu+=(-icount "shift=0,sleep=off")
    [[ -z $debug ]] || qemu+=(-gdb "unix:gdb.socket,server=on,wait=off")

    add_disk root
    add_disk job
    # Without ioeventfd a write is in its file when the guest goes on, so power-off loses nothing.
    qemu+=(-device "virtio-serial-$bus,ioeventfd=off,max_ports=8")
    add_port stdin stdin.fifo
    add_port stdout
    add_port stderr
    add_port out
    add_port control control.fifo
    if ((${#command[@]} == 0)); then
        qemu+=(-chardev "stdio,id=shell,signal=off" -device "virtconsole,chardev=shell")
    fi
}
