"""How long a watcher waits, on simulated jobs."""

from tests.analyze.recorded_endings import BARRIER, watcher_sees_a_hang
from tests.analyze.simulated_actions import FOREVER, Compiling, Fetch


def test_a_patience_that_is_given_holds_for_a_fetch_and_for_a_save_before_a_barrier():
    for pause in ({"action": (Fetch(FOREVER),)}, {"others": BARRIER}):
        assert [watcher_sees_a_hang(seconds, 30, **pause) for seconds in (28, 32)] == [False, True]


def test_by_default_a_save_before_a_barrier_gets_five_minutes():
    assert [watcher_sees_a_hang(seconds, others=BARRIER) for seconds in (290, 310)] == [False, True]


def test_a_compile_gets_half_an_hour_whatever_the_patience():
    compiling = (Compiling("block", FOREVER),)
    assert [watcher_sees_a_hang(seconds, 5, compiling) for seconds in (1790, 1810)] == [False, True]


def test_a_lone_process_past_the_last_line_of_its_loop_is_idle_unless_a_patience_is_given():
    assert [watcher_sees_a_hang(1000, patience_s, size=1) for patience_s in (None, 30)] == [False, True]
