"""A real bash loop on a real repository, under the default policy."""

import subprocess

from tests.cli.running import COMMAND

LOOP = """
watch() { "${SPIRALWATCH[@]}" iteration --session loop "$@"; }
watch --start
for pass in $(seq 20); do
  agent "$advice"
  advice=$(watch --checklist TODO.md) || { echo "exit $? after $pass"; exit; }
done
echo "ran to the end"
"""
TICK = 'for n in $(seq 20); do ((n <= pass)) && echo "- [x] $n" || echo "- [ ] $n"; done > TODO.md'


def run(agent):
    script = f'SPIRALWATCH=("$@")\nagent() {{ printf %s "$1" >> ../prompts; {agent}; }}\n{LOOP}'
    done = subprocess.run(["bash", "-c", script, "bash", *COMMAND], capture_output=True, text=True)
    if done.stdout.startswith("exit 3"):
        assert done.stderr.startswith("spiralwatch: stop the loop: a.py changed back")
    else:
        assert done.stderr == ""
    return done.stdout.strip()


def test_it_stops_when_the_agent_oscillates(repo):
    repo.commit()
    # An item is ticked each time, so nothing but the flipping file can stop this loop.
    assert run(f"{TICK}; echo $((pass % 2)) > a.py; git add -A; git commit -qm flip") == "exit 3 after 6"
    prompts = (repo.top.parent / "prompts").read_text()
    assert "a.py changed back to earlier content" in prompts
    assert "Freeze a.py" in prompts


def test_it_runs_to_the_end_when_one_of_twenty_items_is_ticked_each_time(repo):
    assert run(f"{TICK}; echo $pass | tee -a a.py b.py >> c.py") == "ran to the end"
    assert (repo.top.parent / "prompts").read_text() == ""
    assert (repo.top / "TODO.md").read_text().count("[x]") == 20
