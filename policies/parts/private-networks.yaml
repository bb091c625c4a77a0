include:
  - 10.0.0.0/8
  - 172.16.0.0/12
  - 192.168.0.0/16
  - 100.64.0.0/10 # carrier-grade NAT, and overlay networks
  - 169.254.0.0/16
  - "[fc00::]/7"
  - "[fe80::]/10"
