"""Reaches into agentguard's maps as root, to make the hooks run out of something. x86-64 only."""

import ctypes
import os
import struct

from guard_acts import syscall

BPF = 321
LOOKUP, UPDATE, DELETE, NEXT_KEY, NEXT_PROGRAM_ID, NEXT_MAP_ID = 1, 2, 3, 4, 11, 12
PROGRAM_BY_ID, MAP_BY_ID, INFO, UPDATE_BATCH, DELETE_BATCH, NEXT_LINK_ID = 13, 14, 15, 26, 27, 31
NAME_BYTES = 15


def bpf(command, layout, *fields):
    """Gives the result, and the fields as the kernel left them. A buffer is passed by its address."""
    values = [ctypes.addressof(field) if isinstance(field, ctypes.Array) else field for field in fields]
    attributes = ctypes.create_string_buffer(struct.pack(layout, *values), 128)
    return syscall(BPF, command, attributes, 128), struct.unpack_from(layout, attributes)


def buffer(contents):
    return ctypes.create_string_buffer(contents, len(contents))


def ids(command):
    found = [0]
    try:
        while True:
            found.append(bpf(command, "II", found[-1], 0)[1][1])
    except FileNotFoundError:
        return found[1:]


def describe(command, number):
    descriptor, info = bpf(command, "I", number)[0], buffer(bytes(256))
    bpf(INFO, "IIQ", descriptor, len(info), info)
    return descriptor, info.raw


def program_facts():
    """For each loaded program: the instructions that the verifier went through, and the times it was skipped."""
    facts = {}
    for number in ids(NEXT_PROGRAM_ID):
        descriptor, info = describe(PROGRAM_BY_ID, number)
        os.close(descriptor)
        skipped, verified = struct.unpack_from("QI", info, 208)
        facts[info[64:80].rstrip(b"\0").decode()] = {"skipped": skipped, "verified": verified}
    return facts


class Map:
    """The newest map with this name, pinned or not. Use it in a `with`, or it outlives `agentguard off`."""

    def __init__(self, name):
        for number in reversed(ids(NEXT_MAP_ID)):
            self.descriptor, info = describe(MAP_BY_ID, number)
            if info[24:40].rstrip(b"\0") == name.encode()[:NAME_BYTES]:
                self.key_size, self.value_size, self.capacity = struct.unpack_from("III", info, 8)
                return
            os.close(self.descriptor)
        raise LookupError(name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.descriptor)

    def get(self, key):
        value = buffer(bytes(self.value_size))
        bpf(LOOKUP, "QQQ", self.descriptor, buffer(key), value)
        return value.raw

    def set(self, key, value):
        bpf(UPDATE, "QQQ", self.descriptor, buffer(key), buffer(value.ljust(self.value_size, b"\0")))

    def delete(self, key):
        bpf(DELETE, "QQ", self.descriptor, buffer(key))

    def keys(self):
        found = []
        try:
            while True:
                key = buffer(bytes(self.key_size))
                bpf(NEXT_KEY, "QQQ", self.descriptor, buffer(found[-1]) if found else 0, key)
                found.append(key.raw)
        except FileNotFoundError:
            return found

    def batch(self, command, first, count):
        keys = b"".join((first + index).to_bytes(self.key_size, "little") for index in range(count))
        values = buffer(bytes(self.value_size * count))
        bpf(command, "QQQQII", 0, 0, buffer(keys), values, count, self.descriptor)


UNUSED_KEYS = 0x70000000


def fill(name):
    """Leaves a hash map with no room. Gives how many entries that took."""
    with Map(name) as table:
        count = table.capacity - len(table.keys())
        table.batch(UPDATE_BATCH, UNUSED_KEYS, count)
        return count


def unfill(name, count):
    with Map(name) as table:
        table.batch(DELETE_BATCH, UNUSED_KEYS, count)


def hold_slots(first, is_held=True):
    """Marks the decision slots from `first` up as claimed, or as free."""
    with Map("decisions") as slots:
        for slot in range(first, slots.capacity):
            slots.set(struct.pack("I", slot), bytes([is_held]))


def keys_in(name):
    with Map(name) as table:
        return [key.hex() for key in table.keys()]


def remove(name, key):
    """Gives the value that it had."""
    with Map(name) as table:
        value = table.get(bytes.fromhex(key))
        table.delete(bytes.fromhex(key))
        return value.hex()


def restore(name, key, value):
    with Map(name) as table:
        table.set(bytes.fromhex(key), bytes.fromhex(value))
