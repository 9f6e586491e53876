from types import SimpleNamespace

from core import memo


def test_the_store_is_bounded_and_drops_what_was_used_longest_ago():
    with memo.apart():
        for number in range(10):
            memo.keep(number, SimpleNamespace(nbytes=memo.BUDGET_BYTES // 4))
            memo.recall(0)
        assert [number for number in range(10) if memo.recall(number)] == [0, 8, 9]
    assert memo.recall(0) is None
