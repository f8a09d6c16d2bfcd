import sys

from spiralwatch.kafka.settings import KafkaSettings

SESSION_TIMEOUT = 60  # outlasts the pause in which the backlog is written

settings = KafkaSettings(broker=sys.argv[1], namespace=sys.argv[2])
topics = settings.topics
