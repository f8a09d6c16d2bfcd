"""A measure of work that, unlike time, is the same on a busy machine."""

from itertools import count


def effort(history, work, *arguments):
    """About how many instructions the history's database carries out for `work`."""
    instructions = count()
    history.run(lambda db: db.set_progress_handler(lambda: next(instructions) < 0, 1))
    work(*arguments)
    history.run(lambda db: db.set_progress_handler(None, 1))
    return next(instructions)
