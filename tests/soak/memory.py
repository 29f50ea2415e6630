"""What the desk holds on to. The stand-ins share its process, so the process's own size would say little."""

import asyncio
import gc
import logging
import sys
import threading
from collections import Counter, deque
from contextvars import Context
from dataclasses import dataclass, is_dataclass
from types import CodeType, FrameType, FunctionType, ModuleType

_PRODUCT = ("bot", "agent", "trading", "brokers", "market", "storage", "core")
_NOT_THE_DESKS = (
    ModuleType,
    type,
    CodeType,
    FrameType,
    Context,
    logging.Logger,
    threading.Thread,
    asyncio.AbstractEventLoop,
)
_CONTAINERS = (dict, list, set, deque)


@dataclass(frozen=True)
class Held:
    # Bytes, by type.
    sizes: Counter
    tasks: int
    # By `Class.attribute` or `module.name`, over all instances.
    entries: Counter


def held_by(*roots):
    """All that can be reached from these, and from any container at the top of one of the product's modules."""
    entries, waiting, seen, sizes = Counter(), list(roots), set(), Counter()

    def count(owner, attributes):
        found = {name: each for name, each in attributes.items() if isinstance(each, _CONTAINERS) and name[:2] != "__"}
        entries.update({f"{owner}.{name}": len(each) for name, each in found.items() if not _is_capped(each)})
        return found.values()

    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _PRODUCT:
            waiting += count(name, vars(module))
    while waiting:
        each = waiting.pop()
        package = str(type(each).__module__).partition(".")[0]
        if id(each) in seen or _is_capped(each) or isinstance(each, _NOT_THE_DESKS) or package in ("tests", "simcord"):
            continue
        seen.add(id(each))
        sizes[type(each).__name__] += sys.getsizeof(each)
        if package in _PRODUCT and hasattr(each, "__dict__") and not _is_a_value(each):
            count(type(each).__name__, vars(each))
        waiting += (each.__closure__ or ()) if isinstance(each, FunctionType) else gc.get_referents(each)
    return Held(sizes, len(asyncio.all_tasks()), entries)


def _is_capped(each):
    """Such as the last charts drawn. It cannot leak, and its filling up would hide what does."""
    return isinstance(each, deque) and each.maxlen


def _is_a_value(each):
    return is_dataclass(each) and each.__dataclass_params__.frozen
