/** Every way to change what `furnish` puts in DIR. SCRATCH is a writable directory on the same mount. */
export const WRITE_ROUTES = {
  'opening for writing': 'write("DIR/file")',
  appending: 'bash("echo more >>DIR/file")',
  'O_TRUNC while reading': 'using(os.open("DIR/file", os.O_RDONLY | os.O_TRUNC))',
  'writing through a symlink': 'os.symlink("DIR/file", "SCRATCH/s"); write("SCRATCH/s")',
  'creating through a symlink': 'os.symlink("DIR/new", "SCRATCH/s"); write("SCRATCH/s")',
  'reopening through /proc': 'write("/proc/self/fd/%d" % os.open("DIR/file", os.O_RDONLY))',
  creating: 'write("DIR/new")',
  'creating, to read': 'using(os.open("DIR/new", os.O_RDONLY | os.O_CREAT))',
  mkdir: 'os.mkdir("DIR/new")',
  mkfifo: 'os.mkfifo("DIR/new")',
  'binding a socket': 'bind_socket("DIR/new")',
  'making a symlink': 'os.symlink("/tmp", "DIR/new")',
  'linking in': 'os.link("SCRATCH/file", "DIR/new")',
  'linking out': 'os.link("DIR/file", "SCRATCH/new")',
  'naming an unnamed file': 'name_unnamed_file("SCRATCH", "DIR/new")',
  truncate: 'os.truncate("DIR/file", 0)',
  'truncating a setuid file': 'os.truncate("DIR/setuid", 0)',
  unlink: 'os.unlink("DIR/file")',
  'unlinking a symlink': 'os.unlink("DIR/link")',
  rmdir: 'os.rmdir("DIR/empty")',
  'renaming away': 'os.rename("DIR/file", "SCRATCH/new")',
  'renaming over': 'os.rename("SCRATCH/file", "DIR/file")',
  'renaming within': 'os.rename("DIR/file", "DIR/new")',
  exchange: 'exchange("SCRATCH/file", "DIR/file")',
  chmod: 'os.chmod("DIR/file", 0o777)',
  fchmod: 'using(os.open("DIR/file", os.O_RDONLY), lambda it: os.fchmod(it, 0o777))',
  chown: 'os.chown("DIR/file", -1, os.getgroups()[-1])',
  times: 'os.utime("DIR/file", (1, 1))',
  touch: 'os.utime("DIR/file")',
  'setting an ACL': 'os.setxattr("DIR/file", "system.posix_acl_access", ACL)',
  'removing an ACL': 'os.removexattr("DIR/empty", "system.posix_acl_default")',
  'io_uring open':
    'using(uring.submit(uring.OPENAT, address=b"DIR/file", op_flags=os.O_WRONLY | os.O_TRUNC))',
  'io_uring unlink': 'uring.submit(uring.UNLINKAT, address=b"DIR/file")',
  'io_uring mkdir': 'uring.submit(uring.MKDIRAT, address=b"DIR/new", length=0o755)',
  'io_uring rename': 'uring.submit(uring.RENAMEAT, address=b"SCRATCH/file", length=-100, offset=b"DIR/file")',
  'io_uring link': 'uring.submit(uring.LINKAT, address=b"DIR/file", length=-100, offset=b"SCRATCH/new")',
  'io_uring symlink': 'uring.submit(uring.SYMLINKAT, address=b"/tmp", offset=b"DIR/new")',
  'io_uring setxattr':
    'uring.submit(uring.SETXATTR, 0, b"system.posix_acl_access", len(ACL), ACL, address3=b"DIR/file")',
  chattr: 'using(os.open("DIR/file", os.O_RDONLY), chattr)',
};

export function aimed(route: string, directory: string, scratch: string): string {
  return route.replaceAll('DIR/', `${directory}/`).replaceAll('SCRATCH', scratch);
}
