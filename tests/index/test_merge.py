from hypothesis import given
from hypothesis import strategies as st

from openbot_index.search.batches import Batch, Hit, merge
from openbot_protos.index.v1.search_pb2 import IndexedApp

POSITIONS = st.sets(st.sampled_from("abcdefghijkl"))


@given(
    st.dictionaries(st.sampled_from("xyz"), POSITIONS, min_size=1), POSITIONS, st.integers(1, 4), st.randoms()
)
def test_paging_gives_each_app_once_in_order_with_all_its_sources(sources, hidden, limit, chance):
    def batch(positions, after, resume):
        """A source whose pages have any size, and whose cursor is an offset."""
        start = int(resume or 0)
        while True:
            end = start + chance.randint(1, 5)
            hits = [Hit(each, "", IndexedApp(), str(start)) for each in positions[start:end] if each > after]
            if hits or end >= len(positions):
                return Batch(hits, str(end) if end < len(positions) else None)
            start = end

    seen, after, resumes = [], "", dict.fromkeys(sources, "")
    while resumes:
        page = merge(
            {key: batch(sorted(sources[key]), after, at) for key, at in resumes.items()}, limit, hidden
        )
        assert len(page.rows) <= limit
        seen += [(hit.position, holders) for hit, holders in page.rows]
        after, resumes = page.after, page.resumes
    shown = sorted(set().union(*sources.values()) - hidden)
    assert seen == [(each, [key for key in sources if each in sources[key]]) for each in shown]
