"""Other people's agents, run for real on a scripted model. `make live` installs them and runs these tests.

It works on Linux only. `make live PYTEST_ARGS="-k codex"` runs a part. After a change of version, run the
`record_*` modules again, since CI replays their recordings.
"""
