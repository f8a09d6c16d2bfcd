"""`make bench`: spiralwatch beside its peers, in one run on one real broker.

All contenders run in turn on one interpreter and one kernel, with every detector on. They have an
environment of their own, since Quix Streams pins an older pydantic. `--only` picks parts, and each part's
module gives its method. `hooks` and `gateway` need the programs that `make live` installs.
"""
