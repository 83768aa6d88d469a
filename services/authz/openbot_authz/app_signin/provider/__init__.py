"""Every request to a provider. This is the only part of sign-in that imports the mcp SDK."""

from openbot_authz.app_signin.provider.providers import Providers

__all__ = ["Providers"]
