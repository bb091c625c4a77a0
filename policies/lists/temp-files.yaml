description: The shared places for scratch files.

include:
  - /tmp
  - /var/tmp
  - /dev/shm
