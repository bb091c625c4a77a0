description: Addresses that are not on the public internet, cloud metadata services among them. Loopback is "localhost".

include:
  - (private networks)
