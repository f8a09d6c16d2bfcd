"""The docs' examples are run, and their commands, events, policies and links are checked."""

import ast
import asyncio
import inspect
import json
import re
import shlex
import tomllib
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from spiralwatch import Guard, Policy, decode_signal, load_policy, parse_event
from spiralwatch.core.storage import STATE_VERSION
from spiralwatch.detectors.catalogue import DETECTORS
from spiralwatch.formats.labels_file import read_labels
from spiralwatch.kafka.worker.stored import FORMAT_VERSION
from spiralwatch.model.thresholds import Profile
from spiralwatch.server.migrations import MIGRATIONS
from spiralwatch.shell_loop import state as shell_loop_state
from tests.cli.running import commands, spiralwatch
from tests.support.doc_agents import Stage
from tests.support.plug_ins import register
from tools.generate_docs import filled

ROOT = Path(__file__).parent.parent
PATHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {path: MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8")) for path in PATHS}
COMMANDS = commands()

PUBLIC_MODULE = re.compile(r"spiralwatch(\.client\.adapters(\.\w+)?)?")
PROGRAM = re.compile(r"(?:^|(?<=[\s(/]))spiralwatch +([a-z-].*)", re.MULTILINE)
EVENT = re.compile(r'\{\s*"type"')
NEEDS_A_SERVICE = re.compile(r"\b(broker|url)=|from_environment")


def blocks(*languages, holding=""):
    return [
        pytest.param(path, token.content, id=f"{path.name}:{token.map[0] + 1}")
        for path, tokens in PAGES.items()
        for token in tokens
        if token.type == "fence" and token.info in languages and re.search(holding, token.content)
    ]


def inline(path):
    return [child for token in PAGES[path] for child in token.children or ()]


def replays():
    return [
        pytest.param(*match.groups(), id=path.name)
        for path in PATHS
        for match in re.finditer(r"```sh\n([^`]*)```\n\nThat gives ([^.]*)\.", path.read_text("utf-8"))
    ]


@pytest.fixture
def _plug_in(tmp_path, monkeypatch):
    """The docs' own plug-in, installed as they say."""
    (code,), (project,) = blocks("python", holding=r"= Detector\("), blocks("ini", holding="entry-points")
    (entry_points,) = tomllib.loads(project.values[1])["project"]["entry-points"].values()
    (tmp_path / "my_detectors.py").write_text(code.values[1], encoding="utf-8")
    register(tmp_path, monkeypatch, entry_points)


@pytest.mark.parametrize("page", PATHS, ids=lambda path: path.name)
def test_the_generated_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert text == filled(text), "run `make docs`"


def test_every_pattern_and_threshold_is_listed():
    listed = set(re.findall(r"`(\w+)[`=]", (ROOT / "docs/patterns.md").read_text(encoding="utf-8")))
    assert {detector.pattern for detector in DETECTORS} | Profile.model_fields.keys() <= listed


@pytest.mark.parametrize(
    ("name", "latest", "sample"),
    [
        ("Session", STATE_VERSION, "core/stored/version-{}.bin"),
        ("State topic record", FORMAT_VERSION, "kafka/worker/envelope-v{}.hex"),
        ("Server database", len(MIGRATIONS), "server/stored/version-{}.sql"),
        ("Shell loop state", shell_loop_state.VERSION, "shell_loop/stored/version-{}.bin"),
    ],
)
def test_every_version_of_a_stored_format_is_listed_and_has_a_sample(name, latest, sample):
    page = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    rows = re.search(rf"^\| {name} \|.*\n(\| \|.*\n)*", page, re.MULTILINE)[0]
    versions = [int(row.split("|")[2]) for row in rows.splitlines()]
    assert versions == list(range(1, latest + 1))
    assert all((ROOT / "tests" / sample.format(version)).exists() for version in versions)


@pytest.mark.parametrize(("script", "promised"), replays())
def test_a_replay_gives_what_the_page_says(script, promised):
    line, *events, _end_of_input = script.splitlines()
    _program, *arguments, _here_document = line.split()
    done = spiralwatch(*arguments, stdin="\n".join(events))
    names = re.findall(r"`(\w+)`", promised)
    assert done.returncode == 0
    assert re.search(".*".join(f'"{name}"' for name in names), done.stdout, re.DOTALL)


@pytest.mark.usefixtures("_plug_in")
@pytest.mark.parametrize(("page", "text"), blocks("toml"))
def test_every_policy_loads_and_changes_something(page, text, tmp_path):
    (path := tmp_path / "policy.toml").write_text(text, encoding="utf-8")
    assert load_policy(path).digest != Policy().digest


@pytest.mark.parametrize(("page", "text"), blocks("csv"))
def test_every_row_of_labels_is_read(page, text, tmp_path):
    (path := tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    truths, problems = read_labels(path)
    assert (len(truths), problems) == (len(text.splitlines()) - 1, [])


@pytest.mark.parametrize(("page", "text"), blocks("json", "sh", "bash", holding=EVENT))
def test_every_event_is_valid_and_has_no_unknown_field(page, text):
    for start in EVENT.finditer(text):
        fields, _ = json.JSONDecoder().raw_decode(text, start.start())
        read = decode_signal(json.dumps(fields)) if "signal_id" in fields else parse_event(fields)
        assert fields.keys() <= type(read).model_fields.keys()


@pytest.mark.usefixtures("_plug_in")
@pytest.mark.parametrize(("page", "code"), blocks("python"))
def test_every_python_example_runs(page, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("policy.toml").write_text('mode = "advise"\n')
    tree = ast.parse(code)
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    ours = [node.module for node in imports if node.module.startswith("spiralwatch")]
    assert all(map(PUBLIC_MODULE.fullmatch, ours))

    if NEEDS_A_SERVICE.search(code):
        check_calls(tree, run(ast.Module(imports, []), {}))
    elif stage := Stage.for_modules(ours):
        stage.finish(run(tree, stage.names))
        assert stage.was_warned
    else:
        run(tree, {})


def run(tree, names):
    pending = eval(compile(tree, "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if pending:
        asyncio.run(pending)
    return names


def check_calls(tree, imported):
    """What would connect is not run, but its arguments must fit."""
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if callee := imported.get(getattr(call.func, "id", None)):
            keywords = {word.arg: word.value for word in call.keywords}
            if callee.__name__ in ("Guard", "Guards", "SpiralWatch"):
                # These take any keyword, and find a wrong one only when they are made.
                settings = {name: ast.literal_eval(value) for name, value in keywords.items()}
                Guard(**settings | {"broker": None, "url": None})
            inspect.signature(callee).bind(*call.args, **keywords)


@pytest.mark.parametrize(("page", "script"), blocks("sh", "bash", holding=PROGRAM))
def test_every_command_line_parses(page, script):
    for line in PROGRAM.findall(uncommented(script)):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(takewhile(lambda word: word[0] not in "|&;<>)", filter(None, lexer)))
        if words[0] in ("--help", "--version"):
            continue
        name = command_named(words)
        arguments = words[len(name.split()) :]
        if "--help" not in arguments:
            COMMANDS[name].make_context(name, arguments)


def uncommented(script):
    """One command a line, so that each use of the program in a pipe is found."""
    script = re.sub(r"(^|\s)#.*", "", script.replace("\\\n", " "))
    return re.sub(r"(\||&&) *spiralwatch", "\nspiralwatch", script)


def command_named(words):
    names = [name for name in COMMANDS if words[: len(name.split())] == name.split()]
    assert names, f"there is no command {words[:2]}"
    return names[0]


@pytest.mark.parametrize("page", PATHS, ids=lambda path: path.name)
def test_commands_named_in_prose_have_those_flags(page):
    for span in (token.content for token in inline(page) if token.type == "code_inline"):
        words = span.removeprefix("spiralwatch ").split()
        flags = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", span)) - {"--help"}
        if flags and any(name.split()[0] == words[0] for name in COMMANDS):
            options = COMMANDS[command_named(words)].params
            assert flags <= {flag for option in options for flag in (*option.opts, *option.secondary_opts)}


@pytest.mark.parametrize("page", PATHS, ids=lambda path: path.name)
def test_every_relative_link_resolves(page):
    links = [
        urlsplit(url) for token in inline(page) if (url := token.attrGet("href") or token.attrGet("src"))
    ]
    broken = []
    for link in (link for link in links if not link.scheme):
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            broken.append(link.geturl())
    assert broken == []


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = PAGES[page]
    titles = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
