import asyncio

from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.settings import KafkaSettings


async def test_a_client_that_is_cancelled_as_it_stops_does_not_cancel_its_user():
    class Client:
        stopped = False

        async def start(self):
            pass

        async def stop(self):
            self.stopped = True
            raise asyncio.CancelledError

    async def use():
        async with connected(Client(), KafkaSettings(broker="127.0.0.1:1")) as client:
            pass
        return client.stopped

    assert await asyncio.gather(use(), return_exceptions=True) == [True]
