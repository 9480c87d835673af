"""How hot loops are compiled: once, cached on disk, without the GIL, and with a word of warning."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.extending import overload

from linkmeans.data.deadline import Deadline

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Infinities keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Function, **options: Any) -> Function:
    """Compile ``function`` on its first call. Give it one signature: each costs users seconds.

    numba renews a cached kernel only when the kernel's own file changes, and does not notice
    a change to a helper in another file.
    """
    jit: Any = partial(numba.njit, nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return jit()(function)


def inner(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call. It needs no Python wrapper and no cache."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function)


def lean(function: Function) -> Function:
    """A ``kernel`` that allocates nothing, and so can skip reference counting on its arrays."""
    return kernel(function, _nrt=False)


def inlined(function: Function) -> Function:
    """An ``inner`` function of ``lean`` kernels, merged into its callers."""
    return inner(function, _nrt=False, forceinline=True)


def dispatched(stub: Function) -> Function:
    """In kernels, ``stub(x, ...)`` is the ``inlined`` method of that name of the named tuple x."""

    def method(kind: Any, *arguments: Any) -> Callable[..., Any]:
        return getattr(kind.instance_class, stub.__name__)

    options: Any = {
        "fastmath": _FAST_MATH,
        "error_model": "numpy",
        "_nrt": False,
        "forceinline": True,
    }
    overload(stub, jit_options=options, strict=False)(method)
    return stub


def read_only(array: Any) -> np.ndarray:
    """A read-only view, so that kernels see one type whether or not a worker got a copy."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class _Announcer(event.Listener):
    """Explains the pause when our kernels compile, and stops the fits' clocks for it."""

    def __init__(self) -> None:
        self.announced = False
        self.starts: list[float] = []

    def on_start(self, compilation: event.Event) -> None:
        if _is_ours(compilation):
            self.starts.append(time.perf_counter())
            if not self.announced:
                self.announced = True
                logging.getLogger("linkmeans").warning(
                    "linkmeans is compiling its kernels for this machine. "
                    "This takes 10 to 30 s, and later runs reuse them."
                )

    def on_end(self, compilation: event.Event) -> None:
        if _is_ours(compilation):
            start = self.starts.pop()
            if not self.starts:
                Deadline.compile_seconds += time.perf_counter() - start


def _is_ours(compilation: event.Event) -> bool:
    return str(compilation.data["dispatcher"].py_func.__module__).startswith("linkmeans.")


event.register("numba:compile", _Announcer())
