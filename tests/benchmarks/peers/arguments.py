"""What every peer starts with."""

import gc
import sys

from spiralwatch.kafka.settings import KafkaSettings

SESSION_TIMEOUT = 60  # outlasts the pause in which the backlog is written

gc.set_threshold(50_000, 20, 100)  # as the worker does

settings = KafkaSettings(broker=sys.argv[1], namespace=sys.argv[2])
topics = settings.topics
