"""The setting that names other hubs' indexes."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, field_validator
from pydantic_settings import NoDecode
from yarl import URL

from openbot.models.index import OWN_SOURCE, SEARCH_PATH, IndexSource
from openbot_protocol import jsontext
from openbot_protocol.discovery import DiscoveryError, normalize_url
from openbot_runtime.settings import EnvSettings

MAX_SOURCES = 8


class _Declared(BaseModel, extra="forbid"):
    url: str
    id: str = ""
    name: str = ""
    simulated: bool = False

    def source(self) -> IndexSource:
        try:
            url = URL(normalize_url(self.url))
        except DiscoveryError as error:
            raise ValueError(error.message) from None
        path = url.path.rstrip("/").removesuffix("/apps").removesuffix("/v1/app-index") + SEARCH_PATH
        source_id = self.id or url.authority.removesuffix(":443")
        return IndexSource(
            id=source_id, name=self.name or source_id, url=str(url.with_path(path)), simulated=self.simulated
        )


def _parse(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        declared = [
            {"url": item} if isinstance(item, str) else item for item in jsontext.loads(value.encode())
        ]
    else:
        pairs = (item.rpartition("=") for item in value.split(",") if item.strip())
        declared = [{"id": source_id.strip(), "url": url} for source_id, _, url in pairs]
    return [_Declared.model_validate(item).source() for item in declared]


class SourceSettings(EnvSettings):
    index_sources: Annotated[list[IndexSource], NoDecode, BeforeValidator(_parse)] = Field(default=[])
    """Comma-separated `URL` or `id=URL`, or a JSON list of `{url, id?, name?, simulated?}`."""

    @field_validator("index_sources")
    @classmethod
    def _distinct(cls, sources: list[IndexSource]) -> list[IndexSource]:
        if len({OWN_SOURCE, *(source.id for source in sources)}) <= len(sources):
            raise ValueError(f"each source needs an id of its own, other than {OWN_SOURCE}")
        if len(sources) > MAX_SOURCES:
            raise ValueError(f"at most {MAX_SOURCES} sources can be read")
        return sources
