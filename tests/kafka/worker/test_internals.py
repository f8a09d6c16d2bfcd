"""If one of these fails after an upgrade of Faust or aiokafka, internals.py has lost its footing."""

import ast
import inspect
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.producer.message_accumulator import MessageAccumulator
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport.consumer import ThreadDelegateConsumer
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread

from spiralwatch.kafka.worker import internals

# For each name: where the library relies on it, and how.
USES = {
    "_new_consumer_thread": (ThreadDelegateConsumer.__init__, "self._thread = self._new_consumer_thread()"),
    "_create_worker_consumer": (
        AIOKafkaConsumerThread._create_consumer,
        "return self._create_worker_consumer(transport)",
    ),
    "_seek_offsets": (Recovery._restart_recovery.fun, "T(self._seek_offsets)("),
    "_generation_id": (Recovery.on_rebalance, "self._generation_id = generation_id"),
    "_recovery": (TableManager.recovery.fget, "return self._recovery"),
    "_update_channels": (TableManager.on_start, "await self._update_channels()"),
    "_coordinator": (AIOKafkaConsumer.start, f"self._coordinator = {GroupCoordinator.__name__}("),
    "_send_req": (GroupCoordinator._do_fetch_commit_offsets, "response = await self._send_req(request)"),
    "_fetcher": (AIOKafkaConsumer.start, "self._fetcher = Fetcher("),
    "_message_accumulator": (AIOKafkaProducer.__init__, "self._message_accumulator = MessageAccumulator("),
    "_batch_ttl": (MessageAccumulator._append_batch, "MessageBatch(tp, builder, self._batch_ttl"),
}


def borrowed_names(path):
    """Private attributes that a module uses or overrides, and that are not of its own making."""
    module = __import__(f"spiralwatch.kafka.worker.{path.stem}", fromlist=["*"])
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            names.add(node.attr)
        elif isinstance(node, ast.ClassDef):
            bases = [base for base in getattr(module, node.name).__mro__ if is_library(base)]
            inherited = {name for base in bases for name in names_in(inspect.getsource(base))}
            names |= names_in(ast.unparse(node)) & inherited
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


def is_library(cls):
    return cls.__module__.partition(".")[0] in {"aiokafka", "faust", "mode"}


def names_in(source):
    nodes = list(ast.walk(ast.parse(source)))
    methods = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    return methods | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


@pytest.mark.parametrize("name", USES)
def test_the_library_still_uses_the_name(name):
    function, use = USES[name]
    assert use in inspect.getsource(function)


def test_private_names_are_all_in_one_file_and_all_listed():
    modules = Path(internals.__file__).parent.glob("[a-z]*.py")
    borrowed = {path.name: names for path in modules if (names := borrowed_names(path))}
    assert borrowed == {"internals.py": set(USES)}
