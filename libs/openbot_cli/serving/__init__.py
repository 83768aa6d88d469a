"""Running the servers. Only `openbot serve` and its kin import this package."""
