"""Unary calls between services: over gRPC, or directly when both ends share a process."""

from openbot_runtime.rpc.servicer import Servicer

__all__ = ["Servicer"]
