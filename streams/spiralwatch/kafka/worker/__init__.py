"""The Kafka worker: a Faust app that runs the core over whole fetches.

`run` starts and stops it. `consumer` fetches, `processor` checkpoints, `router` decides where a
record belongs and `partition` applies it. `table` and `recovery` keep the sessions; `retention`
chooses those to delete, and `expiry` is the record that does it. `watchdog`, `cluster` and `continuity`
end a worker that cannot go on.
"""
