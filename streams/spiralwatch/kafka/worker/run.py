"""Runs one worker until it is told to stop or something fails."""

import asyncio
import gc
import logging
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from aiokafka.errors import InvalidSessionTimeoutError, KafkaError

from spiralwatch import kernel
from spiralwatch.core.status import Retention
from spiralwatch.kafka.errors import KafkaProblem, TopicChanged
from spiralwatch.kafka.logs import log
from spiralwatch.kafka.policy_log import PolicyLog, open_policy_log
from spiralwatch.kafka.producer import record_limit
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics
from spiralwatch.kafka.worker.app import WorkerApp
from spiralwatch.kafka.worker.cluster import NOTICE_SECONDS, ClusterWatch, open_cluster_watch
from spiralwatch.kafka.worker.consumer import BatchConsumer
from spiralwatch.kafka.worker.health import Watchdog, explain_denial
from spiralwatch.kafka.worker.outbox import Outbox, open_outbox
from spiralwatch.kafka.worker.processor import Processor
from spiralwatch.kafka.worker.slices import SPREAD_SECONDS
from spiralwatch.kafka.worker.takeover import open_takeover
from spiralwatch.metrics.endpoint import serve_monitoring
from spiralwatch.metrics.recorders import new_registry
from spiralwatch.model.policy import Policy

# A busy session is written whole at each checkpoint, so this trades work against the length of a replay.
CHECKPOINT_SECONDS = 2.0
UPKEEP_SECONDS = 1.0
TIMER_SECONDS = 0.5
STATUS_SECONDS = 0.25
CLUSTER_CHECK_SECONDS = 3.0
DRAIN_SECONDS = 20
DISCONNECT_SECONDS = 5
# By default, the short-lived objects of each fetch would set off collections that walk every session.
GC_THRESHOLDS = (50_000, 20, 100)


@dataclass(frozen=True, kw_only=True)
class WorkerSettings:
    kafka: KafkaSettings
    policy: Policy
    retention: Retention
    session_timeout: float
    metrics_host: str
    metrics_port: int | None
    mask_content: bool = False
    cost_labels: tuple[str, ...] = ()


def run_worker(settings: WorkerSettings) -> None:
    """Return after SIGTERM or SIGINT, with all work saved. The process should then exit."""
    if sys.platform == "win32":
        raise KafkaProblem("the worker needs Linux or macOS; on Windows, run it in WSL or a container")
    import uvloop

    gc.set_threshold(*GC_THRESHOLDS)

    # Not asyncio.run: that waits for every task, and a client that has lost its broker never finishes.
    loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        loop.run_until_complete(_Worker(settings, loop).run())
    except InvalidSessionTimeoutError as error:
        raise KafkaProblem(
            f"the broker refuses a session timeout of {settings.session_timeout:g} s; choose a "
            "--session-timeout between its group.min.session.timeout.ms and group.max.session.timeout.ms"
        ) from error
    except KafkaError as error:
        raise KafkaProblem(
            f"Kafka at {settings.kafka.broker} stopped the worker: {error}; "
            "restart it, with --verbose if it happens again"
        ) from error
    finally:
        # Whatever was left unfinished would complain as the interpreter shuts down.
        logging.disable()


class _Worker:
    def __init__(self, settings: WorkerSettings, loop: asyncio.AbstractEventLoop) -> None:
        self._settings = settings
        self._registry = new_registry()
        self._processor: Processor | None = None
        self._consumer: BatchConsumer | None = None
        self._cluster: ClusterWatch | None = None
        self._watchdog: Watchdog | None = None
        self._endpoint = AsyncExitStack()
        self._resources = AsyncExitStack()
        self._tasks: list[asyncio.Task[None]] = []
        self._stopping = asyncio.Event()
        self._failure: BaseException | None = None
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stopping.set)

    async def run(self) -> None:
        self._spawn(self._start())
        await self._stopping.wait()
        if self._failure is None:
            await self._drain()
        failure = self._failure
        for task in self._tasks:
            task.cancel()
        await asyncio.wait([asyncio.create_task(self._disconnect())], timeout=DISCONNECT_SECONDS)
        if isinstance(failure, TopicChanged) and self._is_probed():
            log.error("Stopping: %s", failure)
            await asyncio.sleep(NOTICE_SECONDS)
        await self._endpoint.aclose()
        if failure:
            raise explain_denial(failure, self._settings.kafka) or failure
        log.info("Stopped")

    async def _start(self) -> None:
        settings, enter = self._settings, self._resources.enter_async_context
        partition_count = await ensure_topics(settings.kafka)
        cluster = self._cluster = await enter(open_cluster_watch(settings.kafka, partition_count))
        app = WorkerApp(settings.kafka, settings.session_timeout)
        self._consumer = app.batch_consumer
        outbox = await enter(open_outbox(settings.kafka))
        processor = self._processor = Processor(
            policy=settings.policy,
            retention=settings.retention,
            topics=settings.kafka.topics,
            partition_count=partition_count,
            record_limit=min(await cluster.record_limit(), record_limit(settings.kafka)),
            consumer=app.batch_consumer,
            cluster=cluster,
            store=app.sessions.data,
            outbox=outbox,
            takeover=await enter(open_takeover(settings.kafka)),
            registry=self._registry,
            mask_content=settings.mask_content,
            cost_labels=settings.cost_labels,
        )
        if fault := await cluster.adopt_status_topic():
            log.warning("Detecting, but publishing no status for `serve` and `control`: %s", fault)
            outbox.unwritable.add(settings.kafka.topics.status)
            self._spawn(_await_status_topic(cluster, outbox))
        log.info("Judging by the policy with digest %s", settings.policy.digest)
        log.info("Reading steps with %s", kernel.describe())
        policy_log = await enter(open_policy_log(settings.kafka, log.warning))
        await _follow(processor, policy_log)
        await self._serve_metrics()
        app.attach(processor, self._fail)
        self._watchdog = Watchdog(app.batch_consumer, cluster)
        self._spawn(self._watchdog.watch())
        self._spawn(_every(CLUSTER_CHECK_SECONDS, cluster.check))
        self._spawn(cluster.follow(app.batch_consumer.rejoin))
        self._spawn(_every(UPKEEP_SECONDS, app.batch_consumer.check_client))
        self._spawn(_checkpoint_steadily(processor))
        self._spawn(_every(UPKEEP_SECONDS, processor.report_lag))
        self._spawn(_every(UPKEEP_SECONDS, processor.sweep))
        self._spawn(_every(TIMER_SECONDS, processor.note_uptime))
        self._spawn(_every(TIMER_SECONDS, processor.fire_timers))
        self._spawn(_every(STATUS_SECONDS, processor.beat))
        self._spawn(_every(UPKEEP_SECONDS, lambda: _follow(processor, policy_log)))
        self._spawn(_outlive(app))
        self._resources.push_async_callback(app.stop)
        log.info("Joining the group %s at %s", settings.kafka.group, settings.kafka.broker)
        await app.start()

    async def _serve_metrics(self) -> None:
        host, port = self._settings.metrics_host, self._settings.metrics_port
        if port is not None:
            server = serve_monitoring(
                self._registry, health=self._health, readiness=self._readiness, host=host, port=port
            )
            port = await self._endpoint.enter_async_context(server)
            log.info("Serving /metrics, /healthz and /readyz on %s:%d", host, port)

    async def _drain(self) -> None:
        if self._processor is None:
            return
        try:
            await asyncio.wait_for(self._processor.close(), DRAIN_SECONDS)
        except TimeoutError:
            problem = f"Kafka did not take the last checkpoint in {DRAIN_SECONDS} s"
            self._fail(KafkaProblem(f"{problem}; the next worker will read those events again"))
        except Exception as error:
            self._fail(error)

    async def _disconnect(self) -> None:
        # The outcome is settled. Leaving the group only spares the others a session timeout.
        with suppress(Exception):
            await self._resources.aclose()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def check(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                self._fail(error)

        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(check)

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._stopping.set()

    def _is_probed(self) -> bool:
        """Whether a probe may have found this worker ready, and so should hear why it no longer is."""
        return self._settings.metrics_port is not None and bool(self._consumer and self._consumer.has_opened)

    def _health(self) -> str | None:
        if self._failure:
            return str(self._failure) if isinstance(self._failure, KafkaProblem) else "the worker has failed"
        return self._watchdog.problem() if self._watchdog else None

    def _readiness(self) -> str | None:
        if self._stopping.is_set():
            return self._health() or "stopping"
        if self._cluster and (change := self._cluster.problem()):
            return change
        return None if self._processor and self._processor.ready else "joining the group and recovering state"


async def _every(seconds: float, step: Callable[[], Awaitable[None]]) -> NoReturn:
    while True:
        await asyncio.sleep(seconds)
        await step()


async def _checkpoint_steadily(processor: Processor) -> NoReturn:
    """The time that one is spread over counts towards the next."""
    await asyncio.sleep(CHECKPOINT_SECONDS)
    while True:
        start = time.monotonic()
        await processor.checkpoint()
        await asyncio.sleep(CHECKPOINT_SECONDS - min(SPREAD_SECONDS, time.monotonic() - start))


async def _follow(processor: Processor, policy_log: PolicyLog) -> None:
    with suppress(KafkaError, OSError):  # an outage, which the other checks judge
        await processor.follow(policy_log)


async def _await_status_topic(cluster: ClusterWatch, outbox: Outbox) -> None:
    while True:
        await asyncio.sleep(CLUSTER_CHECK_SECONDS)
        with suppress(KafkaError, OSError):  # an outage, which the other checks judge
            if await cluster.adopt_status_topic() is None:
                break
    log.info("The status topic can now be written")
    outbox.unwritable.clear()


async def _outlive(app: WorkerApp) -> NoReturn:
    """A crashed Faust app only sets a flag."""
    await app.wait_until_stopped()
    raise app.crash_reason or RuntimeError("Faust stopped by itself")
