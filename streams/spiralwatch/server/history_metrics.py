"""The gauges that are read from the history at each scrape."""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CollectorRegistry

from spiralwatch.detectors.meter import MICRO
from spiralwatch.history.totals import Totals, read_totals
from spiralwatch.metrics import catalogue
from spiralwatch.metrics.labels import HISTORY_OUTCOMES, MAX_AGENTS, NO_AGENT, OTHER_AGENTS, AgentLabels
from spiralwatch.server.database import Database

_PATIENCE_SECONDS = 2


class _Gauges:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._cost = catalogue.HISTORY_COST.register(registry)
        self._episodes = catalogue.HISTORY_EPISODES.register(registry)
        self._label_cost = catalogue.HISTORY_LABEL_COST.register(registry)

    def show(self, totals: Totals) -> None:
        for gauge in (self._cost, self._episodes, self._label_cost):
            gauge.clear()
        for agent, micro_usd in _by_series(totals.agent_micro_usd).items():
            self._cost.labels(agent).set(micro_usd / MICRO)
        for outcome in HISTORY_OUTCOMES:
            by_agent = {agent: counts[outcome] for agent, counts in totals.outcomes.items()}
            for agent, episodes in _by_series(by_agent).items():
                self._episodes.labels(agent, outcome).set(episodes)
        for label, by_value in totals.label_micro_usd.items():
            for value, micro_usd in _by_series(by_value).items():
                self._label_cost.labels(label, value).set(micro_usd / MICRO)


def _by_series(amounts: Mapping[str | None, int]) -> Counter[str]:
    series, labels = Counter({NO_AGENT: 0}), AgentLabels(on_new=lambda _name: None)
    for name, amount in amounts.items():
        series[OTHER_AGENTS if name is None else labels.label(name)] += amount
    return series


def history_gauges(registry: CollectorRegistry, database: Database) -> Middleware:
    gauges = _Gauges(registry)

    @web.middleware
    async def refresh(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/metrics":
            # When the database is in trouble, the other metrics matter most. These keep their last values.
            with suppress(sqlite3.Error, TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    gauges.show(await database.run(lambda db: read_totals(db, MAX_AGENTS)))
        return await handler(request)

    return refresh
