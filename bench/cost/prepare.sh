#!/bin/bash
# Runs in the guest as root, and lays out the work. It is on tmpfs, where nothing waits for a disk.
set -euo pipefail
mount -t tmpfs -o mode=755 tmpfs /home
mkdir -p /sys/fs/cgroup/daemon /home/dev/{.ssh,project/{src/net/http,c,repository,install}}
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
cp /opt/node/bin/node /srv/node
# Otherwise some sends include the peer's acknowledgement, and a median could be of either kind.
ip -netns mocks route change 192.0.2.0/24 dev eth0 quickack 1
echo secret >/home/dev/.ssh/id_ed25519
cd /home/dev/project
touch src/net/http/{connection,module{0000..0400}}.c

for unit in {1..12}; do
  {
    printf '#include <%s.h>\n' stdio stdlib string errno fcntl unistd signal sys/socket sys/stat pthread
    for function in {1..12}; do
      echo "int count_${unit}_$function(const char *path) {
        char line[256]; int found = 0; FILE *file = fopen(path, \"r\");
        if (!file) return -errno;
        while (fgets(line, sizeof line, file)) found += strtol(line, NULL, 10) % $((function + 1)) == 0;
        fclose(file); return found; }"
    done
  } >"c/unit$unit.c"
done
cat >c/Makefile <<'MAKEFILE'
CC = gcc
CFLAGS = -O2 -fPIC
library.so: $(patsubst %.c,%.o,$(wildcard *.c))
	$(CC) -shared -o $@ $^
MAKEFILE

if [ "$1" = with-repository ]; then
  cd repository
  mkdir -p package{1..20}/module{1..20}
  printf '%s\n' package{1..20}/module{1..20}/file{1..50}.ts | xargs touch -d yesterday
  echo a >package7/module7/file7.ts
  git init -q
  git add -A
  git -c user.name=dev -c user.email=dev@example.com -c gc.auto=0 commit -qm files
fi
chown -R dev:dev /home/dev
