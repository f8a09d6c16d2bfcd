"""Tests of the guarantees: real workers on Apache Kafka, with faults injected while agents keep sending.

`trial` runs the workers under `traffic`, `stories` and an operator's `changes`, and `launcher` stops one at
an exact gap in its write order. Afterwards `oracle` replays the events topic through the core, and compares
the result with the signal topics byte for byte. `readers` holds a real server and notifiers to the same
result.

`make test` runs most faults once on one broker. `make soak` repeats them on three, and adds network cuts,
eviction and the readers. Idle and halt timeouts are a few seconds, so that sessions expire amid the faults.
Compaction of the status topic is worked out from its records, and not run.
"""
