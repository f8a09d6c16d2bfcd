"""spiralwatch on Kafka: settings, topics, clients and the worker."""
