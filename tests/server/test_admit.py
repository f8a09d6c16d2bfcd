import pytest

from spiralwatch.model.codec import parse_event
from spiralwatch.server.access import Caller
from spiralwatch.server.intake import admit
from tests.support.run import Run


@pytest.mark.parametrize("is_operator", [True, False])
def test_only_an_operators_words_approve_a_checkpoint(is_operator):
    run = Run()
    run.send("session_start", pipeline="code_change")
    run.send("stage", stage="plan", status="completed")
    said = parse_event({"type": "message", "session_id": "s", "role": "user", "text": "Looks good"})
    run.engine.apply(run.session, admit(said, Caller("someone", is_operator)))
    assert run.send("stage", stage="implement", status="started").should_stop != is_operator
