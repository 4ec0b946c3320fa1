import io
import logging
import sys

from orgatk import progress


def test_a_log_gets_a_few_plain_lines_with_the_time_left(log):
    log.set_level(logging.INFO, "orgatk")
    report = progress._line_reporter("Work", iter([0, 1, 20, 21]).__next__)
    for share in 0.01, 0.25, 0.26:
        report(share, "so far")
    assert set(log.messages) == {"Work: 25%, 0:01:00 left, so far"}


def test_a_terminal_gets_a_bar(log, monkeypatch):
    log.set_level(logging.INFO, "orgatk")
    terminal = io.StringIO()
    monkeypatch.setattr(terminal, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stderr", terminal)
    assert list(progress.track(range(3), "[plate]")) == [0, 1, 2]
    assert "[plate]" in terminal.getvalue() and "━" in terminal.getvalue()
