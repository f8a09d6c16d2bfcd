import pytest

from spiralwatch.evaluation import Truth
from spiralwatch.formats.labels_file import read_labels

CSV = "session_id,label,outcome,onset\ncafé,spiral,failure,3\n7,healthy,success,\n"
SAVED = {
    "clean": CSV.encode(),
    "utf-16 tabs": CSV.replace(",", "\t").encode("utf-16"),
    "excel": ("sep=;\r\n" + CSV.replace(",", ";").replace("\n", "\r\n") + ";;;\r\n").encode("cp1252"),
    "typed": "Runs\n\nOnset,Session ID,Outcome,Label\n3.0, café , FAILED, Spiral\nN/A,7,ok,HEALTHY".encode(),
    "totals": (CSV.replace("3", "3E+00") + "Total,,,3").encode(),
    "joined": (CSV + CSV).encode("utf-8-sig"),
    "json": b'{"session_id":"caf\\u00e9","label":"spiral","outcome":false,"onset":3,"why":{}}\n'
    b'{"sessionId":7,"label":"healthy","outcome":"success","onset":null}',
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same(form, tmp_path):
    (path := tmp_path / "labels").write_bytes(SAVED[form])
    assert read_labels(path) == (
        {"café": Truth("spiral", "failure", 3), "7": Truth("healthy", "success")},
        [],
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (CSV + "x,sprial,,", ":4: label: 'sprial'"),
        (CSV + "x,spiral,,soon", ":4: onset: 'soon'"),
        (CSV + "x,spiral,,1.000", ":4: onset: '1.000'"),
        (CSV + "7,spiral,,", ":4: label: spiral, but an earlier row"),
        (CSV + ",spiral,,", ":4: session_id is missing"),
        ("run,verdict\na,spiral", "needs session_id"),
        ('{"session_id": "a", "label": spiral}', ":1: not valid JSON"),
    ],
)
def test_a_problem_names_its_line_and_cause(text, problem, tmp_path):
    (path := tmp_path / "labels").write_text(text, encoding="utf-8")
    (found,) = read_labels(path)[1]
    assert problem in str(found)


def test_due_is_a_step_that_is_not_before_the_onset(tmp_path):
    (path := tmp_path / "labels").write_text("session_id,label,onset,Due\na,spiral,3,7\nb,spiral,9,4\n")
    truths, (problem,) = read_labels(path)
    assert truths == {"a": Truth("spiral", onset=3, due=7)}
    assert "due: step 4 is before the onset" in str(problem)
