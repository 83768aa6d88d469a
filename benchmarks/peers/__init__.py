"""Other Python gateways, each in its own environment and its best configuration."""
