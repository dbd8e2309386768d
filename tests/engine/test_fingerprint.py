import pytest

from htlcheck.engine.fingerprint import fingerprint
from htlcheck.inputs.code import CodeLoader


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("def f(a, b): return a + b", "# note\ndef f(a, b): return a + b", True),
        ("def f(a, b): return a + b", "def f(a, b): return a - b", False),
        ("K = 1\nf = lambda a: K", "K = 2\nf = lambda a: K", False),
        ("def f(a, k=1): return k", "def f(a, k=2): return k", False),
        (
            "g = lambda: 1\nf = lambda: [g() for _ in 'a']",
            "g = lambda: 2\nf = lambda: [g() for _ in 'a']",
            False,
        ),
        ("class f:\n def g(s): return 1", "class f:\n def g(s): return 2", False),
        (
            "import numpy\nf = numpy.vectorize(lambda a: 1)",
            "import numpy\nf = numpy.vectorize(lambda a: 2)",
            False,
        ),
        (
            "import numpy\nf = numpy.frompyfunc(lambda a: 1, 1, 1)",
            "import numpy\nf = numpy.frompyfunc(lambda a: 2, 1, 1)",
            False,
        ),
        (
            "import numba\nf = numba.njit(lambda a: 1)",
            "import numba\nf = numba.njit(lambda a: 1)",
            True,
        ),
        (
            "import numba\nf = numba.njit(lambda a: 1)",
            "import numba\nf = numba.njit(lambda a: 2)",
            False,
        ),
    ],
)
@pytest.mark.parametrize("reference", ["helper.py:f", "helper:f", "main.py:g"])
def test_the_fingerprint_follows_code(tmp_path, reference, before, after, same):
    (tmp_path / "main.py").write_text("import helper\ndef g(): return helper.f")
    prints = set()
    for source in (before, after):
        (tmp_path / "helper.py").write_text(source)
        prints.add(fingerprint(CodeLoader(tmp_path).load(reference)))
    assert (len(prints) == 1) == same
