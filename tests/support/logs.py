"""Long results."""


def build_log(run, lines, *, between="\n", middle="ok"):
    """Runs differ only in their times and durations, some of which gain a digit."""
    steps = [
        f"2026-01-01T10:{run:02}:{step % 60:02}Z built part {step} in {7 ** (run % 4)}ms"
        for step in range(lines)
    ]
    steps.insert(lines // 2, middle)
    return between.join(steps)
