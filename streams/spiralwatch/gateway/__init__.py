"""Watches every agent behind a LiteLLM proxy, by the requests that it makes of its model.

In the proxy, `litellm` hands each request to `watch`, which posts the newest step of its `history` and adds
any `warning`. In the server, `sessions` says whose step that is, and `steps` reads it as events.
"""
