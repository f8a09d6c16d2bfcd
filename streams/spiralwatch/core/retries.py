"""Makes a batch safe to send twice where event ids alone would not."""

from collections import defaultdict
from collections.abc import Sequence

from xxhash import xxh3_64_hexdigest

from spiralwatch.core.session import REMEMBERED_IDS
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import Event


def with_retry_keys(batch: Sequence[Event]) -> list[Event]:
    """A session remembers only its latest ids, and forgets even those when its next run starts."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, event in enumerate(batch):
        places[event.session_id].append(place)
    keyed = list(batch)
    for own in places.values():
        events = [batch[place] for place in own]
        if _needs_keys(events):
            # Of everything, since a later run may use the same ids again.
            digest = xxh3_64_hexdigest(b"".join(map(encode_event, events)))
            for index, place in enumerate(own):
                keyed[place] = batch[place].model_copy(update={"retry_key": (digest, index)})
    return keyed


def _needs_keys(events: list[Event]) -> bool:
    if len(events) == 1 and not events[0].time:  # each run of an id may well end in these very words
        return False
    has_end = any(event.type == "session_end" for event in events)
    return (has_end or len(events) > REMEMBERED_IDS) and all(event.event_id for event in events)
