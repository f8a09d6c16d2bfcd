"""The running totals that triggers keep. Reading them costs the same however long the history is."""

from collections import Counter
from collections.abc import Collection
from sqlite3 import Connection
from typing import NamedTuple

from spiralwatch.model.history import BY_LABEL


class Totals(NamedTuple):
    """By name, the dearest first. The empty name stands for none, and None for all that are not named."""

    agent_micro_usd: dict[str | None, int]
    outcomes: dict[str | None, Counter[str]]
    """Episodes, by agent and by what they are counted as."""
    label_micro_usd: dict[str, dict[str | None, int]]


def choose_cost_labels(db: Connection, names: Collection[str]) -> None:
    """Keep totals by these labels from now on. A new one takes a pass over the history."""
    kept = _cost_labels(db)
    for name in set(kept).difference(names):
        db.execute("DELETE FROM cost_labels WHERE name = ?", (name,))
        db.execute("DELETE FROM episode_totals WHERE split = ?", (BY_LABEL + name,))
    for name in set(names).difference(kept):
        db.execute("INSERT INTO cost_labels VALUES (?)", (name,))
        db.execute(
            """INSERT INTO episode_totals
            SELECT ?, coalesce((SELECT value FROM json_each(labels) WHERE key = ?), ''), '',
                count(*), total(micro_usd * (counted_as != 'false_alarm'))
            FROM episodes WHERE counted_as != 'lone' GROUP BY 2""",
            (BY_LABEL + name, name),
        )


def read_totals(db: Connection, most_names: int) -> Totals:
    [whole] = db.execute("SELECT total(micro_usd) FROM episode_totals WHERE split = ''").fetchone()

    def costs(split: str) -> dict[str | None, int]:
        dearest = """SELECT name, micro_usd FROM episode_totals INDEXED BY dearest_totals
            WHERE split = ? AND counted_as = '' ORDER BY micro_usd DESC, episodes DESC LIMIT ?"""
        unnamed = "SELECT name, micro_usd FROM episode_totals WHERE (split, name, counted_as) = (?, '', '')"
        named = dict([*db.execute(dearest, (split, most_names)), *db.execute(unnamed, (split,))])
        return named | {None: int(whole) - sum(named.values())}

    def outcomes(split: str, name: str) -> Counter[str]:
        query = "SELECT counted_as, episodes FROM episode_totals WHERE split = ? AND name = ?"
        return Counter({outcome: count for outcome, count in db.execute(query, (split, name)) if outcome})

    agents = costs("agent")
    by_agent: dict[str | None, Counter[str]] = {
        name: outcomes("agent", name) for name in agents if name is not None
    }
    by_agent[None] = outcomes("", "") - sum(by_agent.values(), Counter())
    return Totals(agents, by_agent, {name: costs(BY_LABEL + name) for name in _cost_labels(db)})


def _cost_labels(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM cost_labels")]
