"""What the most awkward input costs. It needs no broker and none of the peers.

The inputs are those kept in tests/fuzz/kept. An event goes through the worker's own router and partition:
its session, filled by earlier events of other types, is loaded, the event is decoded and judged, and its
signals, status and state are encoded. An OTLP export is decoded, translated and encoded for forwarding, and
judging is charged to each of its events.

The policy is the default one, with no plug-ins and no `--mask-content`, which adds up to a second for an
event. A peak includes about 100 MB of interpreter. The margin is within a shared machine's swings, so the
benchmark does not always pass, and without the kernel the dearest input can miss the bar.
"""
