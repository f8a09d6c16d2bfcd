import gc
import re
import shutil
import sys
import tracemalloc
from contextlib import suppress
from random import Random

import pytest

from spiralwatch import kernel
from spiralwatch.fingerprint import noise
from tests.kernel.fuzz import SOURCES, under_sanitizers
from tests.kernel.inputs import ARGUMENTS, nearly_noise
from tests.kernel.judging import judge, on_the_twins
from tests.support.scenarios import CASES, SCENARIOS
from tests.support.tools import require_tool, unavailable

each_function = pytest.mark.parametrize(
    "native", ARGUMENTS, ids=lambda native: getattr(native, "func", native).__name__
)


def test_every_function_has_a_twin_and_is_tried():
    exported = {name for name, value in vars(kernel._native).items() if callable(value)}
    assert exported == {twin.__name__ for twin in kernel.twins.values()}
    assert ARGUMENTS.keys() == kernel.twins.keys()


def test_the_input_has_every_kind_of_noise():
    chance = Random(0)
    text = b"\n".join(nearly_noise(chance) for _ in range(100)).lower()
    patterns = noise._KINDS | noise._NOISY_NUMBERS | noise._PLACES
    assert [name for name, pattern in patterns.items() if not re.search(pattern, text)] == []


@each_function
def test_it_gives_what_its_twin_gives(native):
    chance = Random(1)
    for _ in range(2000 if native is noise.denoise else 500):
        arguments = ARGUMENTS[native](chance)
        assert native(*arguments) == kernel.twins[native](*arguments), arguments


def test_both_stop_at_the_same_piece_of_noise():
    text = b"1s " * 250_001 + b"pid 7"
    assert noise.denoise(text) == kernel.twins[noise.denoise](text) == b"# " * 250_000 + b"1s pid #"


@each_function
def test_wrong_arguments_are_refused(native):
    arguments = ARGUMENTS[native](Random(0))
    spoilt = ([*arguments[:at], None, *arguments[at + 1 :]] for at in range(len(arguments)))
    for wrong in (arguments[1:], [*arguments, b""], *spoilt):
        with pytest.raises(TypeError):
            native(*wrong)


@each_function
def test_it_leaks_nothing(native):
    chance = Random(2)
    calls = [ARGUMENTS[native](chance) for _ in range(50)]
    calls += [[*arguments[:-1], None] for arguments in calls]

    def held():
        for arguments in calls * 10:
            with suppress(TypeError):
                native(*arguments)
        return tracemalloc.get_traced_memory()[0], sum(sys.getrefcount(call[-1]) for call in calls[:50])

    gc.disable()
    tracemalloc.start(1)
    try:
        _, (memory, references), (later_memory, later_references) = held(), held(), held()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert later_memory - memory < 2000
    assert later_references - references < 10


def test_signals_and_state_are_the_same_and_each_goes_on_from_the_others_state():
    runs = [stories.events(name) for stories in (SCENARIOS, CASES) for name in stories.expected]
    starts, ends = [run[: len(run) // 2] for run in runs], [run[len(run) // 2 :] for run in runs]
    ours, theirs = judge(starts), on_the_twins(judge, starts)
    assert ours == theirs
    our_states, their_states = ([state for _, state in outcomes] for outcomes in (ours, theirs))
    assert judge(ends, their_states) == on_the_twins(judge, ends, our_states)


@pytest.fixture
def _sanitizers():
    if sys.platform != "linux":
        unavailable("needs Linux, to preload AddressSanitizer")
    require_tool("gcc")


@pytest.mark.usefixtures("_sanitizers")
def test_the_sanitizers_find_nothing():
    done = under_sanitizers(cases=500, seed=3)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.soak
@pytest.mark.usefixtures("_sanitizers")
def test_the_sanitizers_find_a_margin_that_is_too_narrow(tmp_path):
    path = shutil.copytree(SOURCES, tmp_path / "kernel") / "noise.c"
    path.write_text(path.read_text().replace("#define MARGIN 16", "#define MARGIN 6"))
    assert "heap-buffer-overflow" in under_sanitizers(cases=5000, seed=3, sources=path.parent).stderr
