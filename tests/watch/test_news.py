"""Each finding is shown once, though its sentence changes."""

from graphtrace.analyze.finding import Finding
from graphtrace.watch.news import News


def shown(news, *findings):
    news.add(new := news.among(findings))
    return [finding.message for finding in new]


def graph_break(line, ranks=(0,)):
    return Finding("graph-break", "warning", f"f breaks at a.py:{line} on {len(ranks)}.", list(ranks), functions=["f"])


def hang(step, seconds):
    return Finding("hang", "error", f"At step {step} for {seconds} s.", [1], step)


def test_more_ranks_and_more_time_are_no_news_but_another_place_or_step_is():
    news = News()
    assert len(shown(news, graph_break(5), hang(7, 10))) == 2
    assert shown(news, graph_break(5, (0, 1)), hang(7, 12)) == []
    assert shown(news, graph_break(5, (0, 1, 2)), graph_break(9), hang(8, 2)) == [
        "f breaks at a.py:9 on 1.",
        "At step 8 for 2 s.",
    ]


def test_after_a_restart_the_same_failure_is_news_and_the_same_break_is_not():
    news = News()
    shown(news, graph_break(5), hang(7, 10))
    news.begin_run()
    assert shown(news, graph_break(5), hang(7, 10)) == ["At step 7 for 10 s."]
