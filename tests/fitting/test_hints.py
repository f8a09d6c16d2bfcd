import pytest

from spiralwatch import Policy, parse_event
from spiralwatch.evaluation import Recorder
from spiralwatch.fitting.hints import HintFinder
from tests.fitting.runs import call, sessions, words


def suggested(script, **policy):
    finder = HintFinder(Policy.model_validate(policy))
    for event in sessions(script):
        finder.add(parse_event(event))
    return {one.tool: one.hints for one in finder.suggestions()}


def patterns(script, tools):
    recorder = Recorder([Policy.model_validate({"tools": tools})])
    for event in sessions(script):
        recorder.add(parse_event(event))
    return {pattern for run in recorder.runs.values() for pattern in run.alerts[0].patterns}


def polling(*answers):
    def script(rng):
        job = words(rng, 1)
        return [call("job", {"name": job}, answer) for answer in answers]

    return script


POLLS = {
    "english": polling(*["The oven is warm"] * 8, "Baked"),
    "finnish": polling(*["Työ on kesken"] * 8, "Valmis"),
    "thai": polling(*["ยังไม่เสร็จ"] * 8, "เสร็จแล้ว"),
    "a flag": polling(*[{"done": False}] * 8, {"done": True}),
    "an error until ready": polling(*["Error: 404 Not Found"] * 8, "the report"),
    "a number that stalls": polling(*["10%"] * 6, *["60%"] * 6, "100%"),
    "a number that climbs": polling(*(f"{n} of 9 baked" for n in range(9)), "Baked"),
    "short sessions": polling("warm", "warm", "Baked"),
}


@pytest.mark.parametrize("name", POLLS)
def test_a_poll_is_found_and_its_hint_leaves_no_alert(name):
    hints = suggested(POLLS[name])
    assert hints == {"job": {"polls": True}}
    assert patterns(POLLS[name], hints) == set()
    assert patterns(POLLS[name], {}) or name in ("a number that climbs", "short sessions")


NOISE = {
    "reason": lambda rng: words(rng, 6),
    "at": lambda rng: f"2026-03-01T10:{rng.randrange(60):02}:{rng.randrange(60):02}Z",
    "sent": lambda rng: 1_770_000_000 + rng.randrange(10**6),
    "zufall": lambda rng: f"{rng.getrandbits(64):016x}",
}
RESULTS = {
    "long": lambda rng, item: words(rng, 30),
    "short": lambda rng, item: f"{rng.randrange(100)} left",
    "an error that quotes": lambda rng, item: f"Error: {item} not found",
    "one error": lambda rng, item: "Error: permission denied",
}


def noisy(names, result):
    def script(rng):
        item = words(rng, 1)
        answer = RESULTS[result](rng, item)
        return [call("stock", {"item": item} | {n: NOISE[n](rng) for n in names}, answer) for _ in range(6)]

    return script


@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("names", [*([name] for name in NOISE), ["at", "reason"]], ids="+".join)
def test_noise_is_found_and_its_hint_shows_the_repeats(names, result):
    script = noisy(names, result)
    hints = suggested(script)
    assert hints == {"stock": {"noise_args": names}}
    assert "REPEATED_ACTION" in patterns(script, hints) - patterns(script, {})
    assert suggested(script, tools=hints) == {}


def test_hints_in_the_policy_stand():
    assert suggested(POLLS["english"], tools={"job": {"polls": False}}) == {}
    hints = suggested(noisy(["at", "reason"], "long"), tools={"stock": {"noise_args": ["at"]}})
    assert hints == {"stock": {"noise_args": ["at", "reason"]}}


def batch(rng):
    label = words(rng, 1)
    return [call("tag", {"item": NOISE["zufall"](rng), "as": label}, f"Tagged as {label}") for _ in range(9)]


def broken_search(rng):
    where, error = words(rng, 1), f"Error: {words(rng, 4)}"
    return [call("find", {"in": where, "q": words(rng, 4)}, error) for _ in range(9)]


def clicking(rng):
    for page in (words(rng, 9) for _ in range(4)):
        for _ in range(3):
            yield from (call("click", {"on": words(rng, 1)}, "ok"), call("look", {}, page))


def editing(rng):
    for report in (words(rng, 9) for _ in range(4)):
        yield from [call("check", {}, report)] * 3
        yield call("edit_file", {"path": "a.py", "text": words(rng, 5)}, "ok")


PLAIN = {
    "a loop": polling(*["the same page"] * 9),
    "a loop of errors": polling(*["Error: no rule"] * 4, *["Error: no target"] * 4),
    "a known wait": polling(*["pending"] * 8, "Baked"),
    "paging": lambda rng: [call("rows", {"of": "t", "page": n}, words(rng, 9)) for n in range(9)],
    "paging by a cursor": lambda rng: [call("next", {}, words(rng, 9)) for _ in range(9)],
    "empty searches": lambda rng: [call("find", {"q": words(rng, 4), "n": 5}, "None") for _ in range(9)],
    "missing records": lambda rng: [
        call("get", {"id": NOISE["zufall"](rng), "form": "json"}, "Error: not found") for _ in range(9)
    ],
    "a broken search": broken_search,
    "a batch": batch,
    "clicking": clicking,
    "editing": editing,
}


@pytest.mark.parametrize("name", PLAIN)
def test_other_runs_suggest_nothing(name):
    assert suggested(PLAIN[name]) == {}
