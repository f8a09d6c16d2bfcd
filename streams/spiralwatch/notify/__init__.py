"""Routes alerts from Kafka to Alertmanager or a webhook."""
