# SPDX-License-Identifier: GPL-2.0-only
# The emulated machine. Booting it is slow, so vm/run saves each kind once and then resumes it.
# Paths on QEMU's command line are relative to the folder that it runs in.
# shellcheck shell=bash disable=SC2154

# What the console shows of a kernel that warns, oopses or panics.
# shellcheck disable=SC2034
kernel_complaints='WARNING:|BUG:|UBSAN:|Oops|Kernel panic|cut here|INFO: (task|rcu|trying|possible)'

add_disk() {
    qemu+=(-drive "file=$1.erofs,format=raw,if=none,readonly=on,id=$1"
        -device "virtio-blk-$bus,drive=$1,serial=$1")
}

# add_port NAME [INPUT]: what the guest writes to the port lands in the file NAME.
add_port() {
    qemu+=(-chardev "file,id=$1,path=$1,append=on${2:+,input-path=$2}"
        -device "virtserialport,chardev=$1,name=$1")
}

# A machine with a console and no other device, which boots `image` and `initramfs.cpio`.
choose_bare_machine() {
    local cpu=max console
    case $arch in
    x86_64) qemu=(-M q35) bus=pci console=ttyS0 ;;
    s390x) qemu=(-M s390-ccw-virtio) bus=ccw console=ttysclp0 ;;
    # With SVE, perf's dwarf mode asks for a register that its clock cannot sample.
    aarch64) qemu=(-M virt) bus=pci console=ttyAMA0 cpu=max,pauth-impdef=on,sve=off,sme=off ;;
    esac
    # identify_cpu() forgets five-level paging for a moment at boot. If an interrupt comes then,
    # KASAN reports a wild access, which also turns lockdep off.
    [[ $kernel != debug ]] || cpu+=,la57=off
    qemu=("qemu-system-$arch" "${qemu[@]}" -cpu "$cpu" -accel "$accelerator" -smp "$cpus"
        -m "$memory" -nodefaults -no-user-config -display none -nic none -no-reboot
        -chardev "file,id=console,path=console,append=on"
        -action panic=shutdown -serial chardev:console -kernel image -initrd initramfs.cpio
        -append "console=$console loglevel=5 panic=-1 oops=panic${debug:+ nokaslr}"
        -global migration.mapped-ram=on)
    [[ -z $icount ]] || qemu+=(-icount "shift=0,sleep=off")
}

# Only emulation counts instructions.
choose_accelerator() {
    accelerator=tcg
    if [[ $arch == x86_64 && -z $icount && ${USTACK_KVM-} != 0 ]] &&
        "$checkout/vm/probe-kvm" "$kernel_folder/image"; then
        accelerator=kvm
    fi
}

choose_machine() {
    local bus
    choose_bare_machine
    add_disk root
    add_disk job
    # Without ioeventfd a write is in its file when the guest goes on, so power-off loses nothing.
    qemu+=(-device "virtio-serial-$bus,ioeventfd=off,max_ports=8")
    add_port stdin stdin.fifo
    add_port stdout
    add_port stderr
    add_port out
    add_port control control.fifo
    qemu+=(-device "virtconsole,chardev=shell")
}

# Boots up to the point where early-init waits for a job, and saves the machine in DIRECTORY.
save_machine() {
    local directory=$1
    cd "$directory" || return
    make_initramfs
    ln -s "$kernel_folder/image" "$guest/root.erofs" .
    truncate -s "$job_disk_size" job.erofs
    mkfifo {stdin,control}.fifo
    exec 3<>control.fifo 4<>stdin.fifo
    {
        # An empty line is nothing to the monitor, but fails here once QEMU has gone.
        until grep -q -s ready control; do echo && sleep 0.1; done
        printf '%s\n' 'migrate_set_parameter max-bandwidth 100G' 'migrate file:state' quit
    } | timeout --foreground 600 "${qemu[@]}" -chardev null,id=shell -monitor stdio >/dev/null || true
    cat console
    [[ -s state ]] || die "the guest did not boot"
    rm job.erofs ./*.fifo
}
