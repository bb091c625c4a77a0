"""The system calls that the guards refuse, where Python lacks them. The numbers are x86-64's."""

import ctypes
import os
import struct

from acts import call, in_child

NEW_MOUNTS, NEW_USERS = 0x20000, 0x10000000
BIND, MOVE, RECURSIVE, PRIVATE = 4096, 8192, 16384, 1 << 18
PTRACE_SEIZE = 0x4206

MARKER = ctypes.create_string_buffer(b"in its memory")


def syscall(number, *arguments):
    return call("syscall", number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))


def trace(pid):
    """From a child, whose exit lets go of the process."""
    in_child(lambda: call("ptrace", PTRACE_SEIZE, pid, None, None))


def peek(pid, address):
    copy = ctypes.create_string_buffer(len(MARKER))
    here, there = (struct.pack("PN", at, len(MARKER)) for at in (ctypes.addressof(copy), address))
    syscall(310, pid, here, 1, there, 1, 0)
    return copy.value.decode()


def take_descriptor(pid):
    os.close(syscall(438, os.pidfd_open(pid), 0, 0))


def sample(pid):
    software_clock = struct.pack("II", 1, 128).ljust(128, b"\0")
    os.close(syscall(298, software_clock, pid, -1, -1, 0))


def make_bpf_map():
    array = struct.pack("4I", 2, 4, 4, 1)
    os.close(syscall(321, 0, array, len(array)))


def stamps(*directories):
    """Differs after any change to the files in them."""
    paths = [f"{at}/{name}" for top in directories for at, _, names in os.walk(top) for name in names]
    return {path: str(os.stat(path).st_ctime_ns) for path in paths}


def mount(source, point, kind=None, flags=0, options=None):
    call("mount", source, point, kind, ctypes.c_ulong(flags), options)


def mount_by_descriptor(kind, point, **options):
    """fsopen, fsconfig, fsmount and move_mount."""
    context = syscall(430, kind, 0)
    for key, value in options.items():
        syscall(431, context, 1, key, value, 0)
    syscall(431, context, 6, 0, 0, 0)
    attach(syscall(432, context, 0, 0), point)


def clone_tree(path):
    return syscall(428, -100, path, 1)


def attach(tree, point):
    syscall(429, tree, "", -100, point, 4)


def in_own_mounts(work):
    """As a sandbox does it: new user and mount namespaces, cut off from the host's."""

    def enter():
        uid, gid = os.getuid(), os.getgid()
        call("unshare", NEW_USERS | NEW_MOUNTS)
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {uid} 1"), ("gid_map", f"0 {gid} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
        mount("none", "/", flags=RECURSIVE | PRIVATE)
        return work()

    return in_child(enter)


def enter_tree(path):
    """As crun does from Linux 7.0: a mount namespace that has this tree as its root, with no pivot_root."""
    as_namespace, recursive = 2, 0x8000
    call("setns", syscall(428, -100, path, as_namespace | recursive), NEW_MOUNTS)
