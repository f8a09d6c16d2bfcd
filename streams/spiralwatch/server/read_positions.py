"""How far a server on Kafka has copied the signal topics. It is stored with what was copied."""

from collections.abc import Mapping
from sqlite3 import Connection

from aiokafka import TopicPartition

from spiralwatch.kafka.signal_records import Place

Places = dict[TopicPartition, Place]


def read_places(db: Connection, log_ids: Mapping[str, str]) -> Places:
    """`log_ids` tell each topic from one of the same name that was deleted, or is on another cluster."""
    return {
        TopicPartition(topic, partition): Place(position, high_water)
        for topic, partition, log_id, position, high_water in db.execute("SELECT * FROM read_positions")
        if log_ids.get(topic) == log_id
    }


def write_places(db: Connection, log_ids: Mapping[str, str], places: Places) -> None:
    rows = [(*tp, log_ids[tp.topic], *place) for tp, place in places.items()]
    db.executemany("INSERT OR REPLACE INTO read_positions VALUES (?, ?, ?, ?, ?)", rows)
