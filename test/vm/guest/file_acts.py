"""Fixtures for the tests of files, and the routes to a file that Python lacks."""

import ctypes
import errno
import fcntl
import mmap
import os
import shutil
import socket
import stat
import struct

import uring
from acts import call, read, sh, write

GET_FLAGS, SET_FLAGS, NO_DUMP = 0x80086601, 0x40086602, 0x40
XFLAG_NO_DUMP = 0x80
ACL = struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 6, 1001, 4, 4, -1, 16, 6, -1, 32, 4, -1)


def furnish(*directories):
    """Gives each directory the same few things to act on, in place of what it held."""
    for directory in directories:
        shutil.rmtree(directory, ignore_errors=True)
        os.makedirs(f"{directory}/empty")
        for name in ("file", "setuid"):
            write(f"{directory}/{name}", "original")
        os.chmod(f"{directory}/setuid", 0o4755)
        os.symlink("file", f"{directory}/link")


def snapshot(directory):
    """Any change to an inode moves its ctime, but only at the clock's tick."""

    def describe(path):
        found = os.lstat(path)
        facts = [found.st_ino, found.st_mode, found.st_gid, found.st_nlink, found.st_mtime_ns, found.st_ctime_ns]
        return facts + ([read(path), os.listxattr(path)] if stat.S_ISREG(found.st_mode) else [])

    return {name: describe(f"{directory}/{name}") for name in [".", *os.listdir(directory)]}


def using(descriptor, work=lambda _: None):
    try:
        return work(descriptor)
    finally:
        os.close(descriptor)


def contents(descriptor):
    return using(descriptor, lambda it: os.read(it, 100).decode())


def bash(script):
    """Gives the output, and raises what a refused system call would."""
    done = sh(script)
    if done["status"] == 0:
        return done["output"]
    if "Operation not permitted" in done["output"]:
        raise PermissionError(1, script)
    raise RuntimeError(done["output"])


def exchange(one, other):
    call("renameat2", uring.AT_FDCWD, one, uring.AT_FDCWD, other, 2)


def chattr(descriptor):
    (flags,) = struct.unpack("i", fcntl.ioctl(descriptor, GET_FLAGS, bytes(4)))
    fcntl.ioctl(descriptor, SET_FLAGS, struct.pack("i", flags | NO_DUMP))


def bind_socket(path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)


def name_unnamed_file(directory, path):
    """O_TMPFILE, then a link."""
    link = lambda it: call("linkat", uring.AT_FDCWD, f"/proc/self/fd/{it}", uring.AT_FDCWD, path, 0x400)
    using(os.open(directory, os.O_TMPFILE | os.O_WRONLY), link)


def file_handle(path):
    handle = ctypes.create_string_buffer(struct.pack("I", 128), 136)
    call("name_to_handle_at", uring.AT_FDCWD, path, handle, ctypes.byref(ctypes.c_int()), 0)
    return handle


def open_handle(handle):
    return using(os.open("/home", os.O_RDONLY), lambda mount: call("open_by_handle_at", mount, handle, 0))


def descend(start, names):
    """A directory's descriptor, at a depth that no single path could spell. Makes what is missing."""
    directory = os.open(start, os.O_PATH)
    for name in names:
        if not os.access(name, os.F_OK, dir_fd=directory):
            os.mkdir(name, dir_fd=directory)
        directory = using(directory, lambda parent: os.open(name, os.O_PATH, dir_fd=parent))
    return directory


def in_memory(program):
    """A path to a copy of the program that is in no file system."""
    memory = os.memfd_create("copy", 0)
    with open(program, "rb") as source:
        os.write(memory, source.read())
    return f"/proc/self/fd/{memory}"


def map_as_code(path, at_once=True):
    protection = mmap.PROT_READ | mmap.PROT_EXEC
    with open(path, "rb") as file:
        first = protection if at_once else mmap.PROT_READ | mmap.PROT_WRITE
        mapping = mmap.mmap(file.fileno(), 4096, mmap.MAP_PRIVATE, first)
    if not at_once:
        call("mprotect", ctypes.byref(ctypes.c_char.from_buffer(mapping)), ctypes.c_size_t(4096), protection)


def outcome(path):
    """How reading it ends: "ok", or an errno's name."""
    try:
        read(path)
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def file_setattr(path):
    """The system call of Linux 6.17, setting no-dump as `chattr` does."""
    attributes = struct.pack("Q4I", XFLAG_NO_DUMP, 0, 0, 0, 0)
    call("syscall", 469, ctypes.c_long(uring.AT_FDCWD), path, attributes, ctypes.c_long(len(attributes)), 0)
