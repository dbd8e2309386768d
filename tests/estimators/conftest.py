import sys

import pytest
from numba.core.dispatcher import Dispatcher


@pytest.fixture(autouse=True)
def untraced_compiler(monkeypatch):
    """Numba's compiler runs no line of ours, and coverage's tracer would double its time."""
    traced = Dispatcher.compile

    def untraced(self, signature):
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return traced(self, signature)
        finally:
            sys.settrace(tracer)

    monkeypatch.setattr(Dispatcher, "compile", untraced)
