import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from biasnews.data.packing import Window, deal, scoring_windows, token_steps, training_windows

lengths = st.lists(st.integers(1, 16), min_size=1, max_size=30)


@given(st.integers(2, 200), st.integers(2, 33))
def test_every_token_after_the_start_is_predicted_once(count, size):
    tokens = np.arange(count)
    for windows in (scoring_windows(Window(tokens), size), training_windows(tokens, size)):
        assert [token for w in windows for token in w.tokens[1 + w.skip :]] == list(range(1, count))
    assert {len(window) for window in scoring_windows(Window(tokens), size)} == {min(size, count - 1)}
    assert all(window.skip >= size / 2 for window in scoring_windows(Window(tokens), size)[1:])


@given(lengths, st.integers(1, 9))
def test_a_step_budget_is_met_exactly(sizes, max_steps):
    steps = token_steps(itertools.cycle(Window(np.arange(size + 1)) for size in sizes), 16, max_steps)
    assert len(steps) == max_steps
    assert sum(len(window) for step in steps for window in step) == 16 * max_steps
    assert all(len(window) for step in steps for window in step)


@given(lengths, st.integers(1, 4), st.integers(1, 40), st.booleans())
def test_dealing_repeats_nothing_and_keeps_ranks_in_step(sizes, ranks, limit, padded):
    items = [[number] * size for number, size in enumerate(sizes)]
    hands = deal(items, ranks, limit, padded)
    batches = [batch for hand in hands for batch in hand]
    assert sorted(item for batch in batches for item in batch) == items
    assert len({len(hand) for hand in hands}) == 1
    for batch in (batch for batch in batches if len(batch) > 1):
        assert (len(batch) * max(map(len, batch)) if padded else sum(map(len, batch))) <= limit
