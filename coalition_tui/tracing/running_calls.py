"""Keeping the host sure of the calls that still run. If their reporter is killed, they then fail by themselves."""

import time

from coalition_tui.connection.reporter import Reporter
from coalition_tui.protocol import limits
from coalition_tui.protocol.reporting.reports import CallReport, SpanReport, WholeCall

CUT_SHORT = "The program ended before this call did."


class RunningCalls:
    """Passes reports on, and repeats the start of each call that has not ended."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._running: dict[str, CallReport] = {}
        self._renewed = time.monotonic()

    def add(self, report: CallReport | SpanReport) -> None:
        if isinstance(report, CallReport) and report.status == "started":
            report = self._running[report.id] = report.replace(leased=True)
        else:
            self._running.pop(report.id, None)
        self._reporter.add(report)

    def renew_if_due(self) -> None:
        if time.monotonic() - self._renewed > limits.LEASE_SECONDS / 3:
            self._renewed = time.monotonic()
            for call in self._running.values():
                self._reporter.add(call)

    def fail_all(self) -> None:
        for call in list(self._running.values()):
            self.add(call.replace(status="failed", whole=(call.whole or WholeCall()).replace(result=CUT_SHORT)))
