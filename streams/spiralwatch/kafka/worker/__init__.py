"""The Kafka worker: a Faust app that runs the core over whole fetches.

An event passes through these, in order:

    consumer      fetches it
    app           hands the fetch to a Faust agent
    processor     takes the fetch a partition at a time, and checkpoints
    router        decodes it, and applies, forwards or refuses it
    partition     gives it to the core, with its session
    outbox        writes the signals

The rest, by job:

    state         `cache` of decoded sessions, over the `table`, in the format of `stored`; `policy`
    checkpoints   `slices` spreads one out; `commits` ends it, with `commit_notes` that find a fatal record
    time          `timers` and `expiry`, which go by the `watermark`
    statuses      `status` writes them, `restatement` again after a `takeover`; `heartbeats` vouches for them
    the process   `run` starts and stops it, `cluster` watches the topics, `health` ends one that is stuck
    libraries     `counts` for Prometheus; `internals`, the private names of Faust
"""
