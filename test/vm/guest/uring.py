"""One operation through io_uring, which reaches the kernel by none of the usual system calls."""

import ctypes
import mmap
import os
import struct

from acts import call

SETUP, ENTER = 425, 426
OPENAT, RENAMEAT, UNLINKAT, MKDIRAT, SYMLINKAT, LINKAT, SETXATTR = 18, 35, 36, 37, 38, 39, 42
AT_FDCWD = -100
IN_WORKER = 1 << 4
SUBMISSIONS_OFFSET = 0x10000000


def submit(opcode, fd=AT_FDCWD, address=0, length=0, offset=0, op_flags=0, address3=0, flags=0):
    """Bytes stand for their address. Gives the operation's result, or raises its error."""
    kept = []

    def pointer(value):
        if not isinstance(value, bytes):
            return value
        kept.append(ctypes.create_string_buffer(value))
        return ctypes.addressof(kept[-1])

    parameters = ctypes.create_string_buffer(120)
    ring = call("syscall", SETUP, 1, parameters)
    tail, completions = (struct.unpack_from("I", parameters, at)[0] for at in (44, 100))
    try:
        with mmap.mmap(ring, 4096) as rings, mmap.mmap(ring, 64, offset=SUBMISSIONS_OFFSET) as entry:
            fields = (opcode, flags, fd, pointer(offset), pointer(address), length, op_flags, pointer(address3))
            struct.pack_into("=BB2xiQQiI16xQ", entry, 0, *fields)
            struct.pack_into("I", rings, tail, 1)
            call("syscall", ENTER, ring, 1, 1, 1, None, ctypes.c_long(0))
            (result,) = struct.unpack_from("i", rings, completions + 8)
    finally:
        os.close(ring)
    if result < 0:
        raise OSError(-result, "io_uring")
    return result
