description: Every address but loopback and private networks.

include:
  - 0.0.0.0/0
  - "[::]/0"

except:
  - localhost
  - (private networks)
