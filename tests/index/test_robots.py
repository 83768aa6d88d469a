import pytest
from yarl import URL

from openbot_index.crawler.robots import Robots, says_noindex


@pytest.mark.parametrize(
    ("robots", "allowed"),
    [
        ("\ufeffUser-agent: *\r\nDisallow: /mcp", False),
        ("User-agent: *\nDisallow: /\n\nUser-agent: OPENBOT\nDisallow:", True),
        ("User-agent: other\nUser-agent: OpenBot/1.0\nDisallow: /", False),
        ("User-agent: Open\nDisallow: /", True),
        ("User-agent: OpenBot-Images\nDisallow: /", True),
        ("User-agent: OpenBot\nDisallow: /\nAllow: /mcp/", True),
        ("User-agent: OpenBot\nDisallow: /mcp\nAllow: /mcp", True),
        ("User-agent: OpenBot\nDisallow: /x\n\nUser-agent: openbot\nDisallow: /*-card$", False),
        ("User-agent: *\nDisallow: /" + "*a" * 40 + "*z", True),
        ("<html>Welcome</html>", True),
    ],
)
def test_robots_txt(robots, allowed):
    assert Robots(robots.encode()).allows(URL(f"https://apps.example/mcp/{'a' * 80}/server-card")) is allowed


@pytest.mark.parametrize(
    ("headers", "noindex"),
    [
        (["NoIndex"], True),
        (["none"], True),
        (["nofollow, noindex"], True),
        (["openbot:noindex"], True),
        (["otherbot: nofollow", "noindex"], True),
        (["otherbot: nofollow, OpenBot: nofollow, noindex"], True),
        (["unavailable_after: Friday, 25 Jun 2100 15:00:00 GMT, noindex"], True),
        (["otherbot: nofollow, noindex"], False),
        (["max-image-preview: none", "noimageindex"], False),
    ],
)
def test_x_robots_tag(headers, noindex):
    assert says_noindex(headers) is noindex
