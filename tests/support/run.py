"""One session on the real core, driven a step at a time."""

from spiralwatch.core import Engine, Session
from spiralwatch.model.codec import parse_event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Alert

ERROR = "ModuleNotFoundError: No module named 'billing'"


def raise_fault(_source, error):
    raise error


class Run:
    def __init__(self, policy=None, **thresholds):
        policy = Policy.model_validate({"profiles": {"default": thresholds}, **(policy or {})})
        self.engine = Engine(policy, on_fault=raise_fault)
        self.session = Session("s")
        self.signals = []
        self.count = 0

    def send(self, kind, **fields):
        self.count += 1
        event = parse_event({"type": kind, "session_id": "s", "event_id": f"e{self.count}", **fields})
        verdict = self.engine.apply(self.session, event)
        self.signals += verdict.signals
        return verdict

    def call(self, tool, args, result, success=None, **fields):
        return self.send("tool_action", tool=tool, args=args, result=result, success=success, **fields)

    def bash(self, command, result, success=None, **fields):
        return self.call("bash", {"command": command}, result, success, **fields)

    def fail(self, times=1, **fields):
        """The same failing call, several times. Returns the last verdict."""
        return [self.bash("pytest -q", ERROR, False, **fields) for _ in range(times)][-1]

    def work(self, times=1, **fields):
        """Steps that each bring something new."""
        for _ in range(times):
            name = f"module{self.count}"
            verdict = self.call(
                "read", {"path": f"{name}.py"}, f"import {name}\n{name}.run()", True, **fields
            )
        return verdict

    def edit(self, **fields):
        return self.call(
            "write_file", {"path": "a.py", "content": f"fix{self.count}()"}, "ok", True, **fields
        )

    def iterate(self, score=None, files=(), **fields):
        fields = {
            "iteration": self.count + 1,
            "checklist_score": score,
            "files_modified": list(files),
            **fields,
        }
        return self.send("iteration", **fields)

    def say(self, role, text, **fields):
        return self.send("message", role=role, text=text, **fields)

    def control(self, command, **fields):
        return self.send("control", command=command, **fields)

    @property
    def alerts(self):
        return [signal for signal in self.signals if isinstance(signal, Alert)]

    def of_type(self, kind):
        return [signal for signal in self.signals if signal.type == kind]


def patterns(verdict):
    return [match.pattern for match in verdict.patterns]
