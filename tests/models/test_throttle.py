import asyncio

import pytest

from peerscope.errors import InputError
from peerscope.models.base import Reply, Request, TransientError
from peerscope.models.retry import Patience, retrying
from peerscope.models.throttle import Throttle


class Server:
    def __init__(self, capacity=1000, retry_after=None):
        self.capacity, self.retry_after = capacity, retry_after
        self.busy = self.peak = self.refused = 0
        self.order = []

    async def send(self, request):
        self.order.append(request.seed)
        if self.busy >= self.capacity:
            self.refused += 1
            raise TransientError("429", throttled=True, retry_after=self.retry_after)
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        try:
            await asyncio.sleep(0.001)
        finally:
            self.busy -= 1
        return Reply()


def calls(send, count):
    return [asyncio.ensure_future(send(Request(str(i), "generate", (), i))) for i in range(count)]


def run(send, count):
    async def main():
        await asyncio.gather(*calls(send, count))

    asyncio.run(main())


def test_calls_go_in_order_and_fill_the_limit():
    server = Server()
    run(Throttle(5).wrap(server.send), 50)
    assert (server.peak, server.order) == (5, list(range(50)))


def test_backs_off_under_rate_limits_and_recovers():
    async def main():
        await asyncio.gather(*calls(send, 400))
        assert throttle.limit <= 8
        assert server.refused < 200
        server.capacity = 1000
        await asyncio.gather(*calls(send, 500))

    server, throttle = Server(capacity=4), Throttle(64)
    send = retrying(throttle.wrap(server.send), Patience(first_wait=1e-4))
    asyncio.run(main())
    assert throttle.limit == 64


def test_a_burst_of_refusals_is_one_cut():
    async def refuse(_):
        await asyncio.sleep(0)
        raise TransientError("429", throttled=True)

    async def main():
        await asyncio.gather(*calls(throttle.wrap(refuse), 16), return_exceptions=True)

    throttle = Throttle(16)
    asyncio.run(main())
    assert throttle.limit == 8


def test_the_queue_waits_out_retry_after():
    async def main():
        tasks = calls(Throttle(1).wrap(server.send), 10)
        await asyncio.sleep(0.02)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    server = Server(capacity=0, retry_after=60)
    asyncio.run(main())
    assert server.refused == 1


def test_cancelled_calls_leak_no_slots():
    async def main():
        tasks = calls(send, 20)
        await asyncio.sleep(0)
        for task in tasks[:15]:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        server.peak = 0
        await asyncio.gather(*calls(send, 20))

    server = Server()
    send = Throttle(3).wrap(server.send)
    asyncio.run(main())
    assert server.peak == 3


def test_refuses_a_limit_of_zero():
    with pytest.raises(InputError, match="--concurrency"):
        Throttle(0)
