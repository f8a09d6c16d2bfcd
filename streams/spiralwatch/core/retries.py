"""Makes a batch safe to send twice where event ids alone would not."""

from collections import defaultdict
from collections.abc import Sequence

from xxhash import xxh3_64_hexdigest

from spiralwatch.core.session import REMEMBERED_IDS
from spiralwatch.model.events import Event


def with_retry_keys(batch: Sequence[Event]) -> list[Event]:
    """A session remembers only its latest ids, and forgets even those when its next run starts."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, event in enumerate(batch):
        places[event.session_id].append(place)
    keyed = list(batch)
    for own in places.values():
        events = [batch[place] for place in own]
        spans_runs = any(event.type == "session_end" for event in events[:-1])
        if (spans_runs or len(events) > REMEMBERED_IDS) and all(event.event_id for event in events):
            # With the times, since a later run may use the same ids again.
            digest = xxh3_64_hexdigest("\0".join(f"{one.event_id}\0{one.time}" for one in events).encode())
            for index, place in enumerate(own):
                keyed[place] = batch[place].model_copy(update={"retry_key": (digest, index)})
    return keyed
