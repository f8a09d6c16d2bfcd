"""One module for each agent framework. Each needs the extra of its name."""

from spiralwatch.client.adapters.watcher import SpiralStopped

__all__ = ["SpiralStopped"]
