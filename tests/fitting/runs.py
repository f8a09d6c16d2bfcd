"""Made-up runs, the same for the same seed."""

import json
from random import Random
from string import ascii_lowercase


def words(rng, count):
    return " ".join("".join(rng.choices(ascii_lowercase, k=6)) for _ in range(count))


def call(tool, args, result, **fields):
    return {"type": "tool_action", "tool": tool, "args": args, "result": result, **fields}


def sessions(script, count=6):
    rng = Random(1)
    return [event | {"session_id": f"s{number}"} for number in range(count) for event in script(rng)]


def rewording(rng):
    topic, page = words(rng, 5).split(), "\n".join(words(rng, 8) for _ in range(6))
    queries = (" ".join([*rng.sample(topic, 5), words(rng, 1)]) for _ in range(rng.randint(5, 6)))
    return [call("search", {"query": query}, page) for query in queries]


def clicking(rng):
    points = ({"x": rng.randint(394, 406), "y": rng.randint(294, 306)} for _ in range(12))
    return [call("click", point, "Nothing happens") for point in points]


def labelled(agents=("a", "b", "c"), spirals=12, healthy=30):
    """Events and labels. Rewording a search is healthy here, which the shipped weights do not expect."""
    events, labels = [], []
    for agent in agents:
        rng = Random(agent)
        for number in range(spirals + healthy):
            name, is_spiral = f"{agent}-{number}", number < spirals
            for event in clicking(rng) if is_spiral else rewording(rng):
                events.append(event | {"session_id": name, "agent": agent})
            label = {"label": "spiral", "onset": 2} if is_spiral else {"label": "healthy"}
            labels.append({"session_id": name, **label})
    return events, labels


def json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)
