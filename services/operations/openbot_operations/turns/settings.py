"""Which model runs Turns, and how much it can take."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, StringConstraints
from yarl import URL

from openbot_runtime.settings import EnvSettings

_PATH = "/chat/completions"


def _completions_url(text: str) -> str:
    """Takes an origin, a base URL such as `https://host/v1`, or the endpoint itself."""
    url = URL(text.strip())
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("must be a URL, such as https://models.example.com/v1")
    base = url.path.rstrip("/")
    return str(url.with_path((base or "/v1").removesuffix(_PATH) + _PATH, keep_query=True))


class ModelSettings(EnvSettings):
    model_url: Annotated[str, AfterValidator(_completions_url)] | None = None
    model: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    model_key: SecretStr | None = None
    # Too high, and the model's API refuses every request. Past it, the model searches for its tools.
    model_tool_limit: int = Field(default=128, ge=8)
    # Too low, and the model forgets the Chat. Too high, and each step costs more.
    model_history_chars: int = Field(default=200_000, ge=2000)
    turn_step_limit: int = Field(default=25, ge=1)
