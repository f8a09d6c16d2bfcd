"""An example of each command, for the end of its --help."""

EXAMPLES = {
    "control": "run-42 halt --broker localhost:9092",
    "demo": "--console",
    "evaluate": "runs.jsonl --labels labels.csv --compare candidate.toml",
    "explain": "stagnation --profile strict",
    "export": "--broker localhost:9092 --since 24h --agent coder --output runs.jsonl",
    "fit": "runs.jsonl --labels labels.csv --output weights.toml",
    "hook forward": "codex",
    "hook install": "claude-code --project",
    "hook show": "gemini-cli",
    "hook uninstall": "claude-code --project",
    "iteration": "--session nightly --checklist TODO.md",
    "notify": "--broker localhost:9092 --alertmanager http://localhost:9093",
    "policy check": "policy.toml",
    "policy show": "--policy policy.toml",
    "replay": "~/.claude/projects --fail-on critical",
    "send": "events.jsonl --broker localhost:9092",
    "serve": "--policy policy.toml",
    "tail": "--broker localhost:9092 --from-beginning",
    "topics": "--check --broker localhost:9092",
    "worker": "--broker localhost:9092 --metrics-port 9464",
}
