"""Even a quick run of each theorem in the gallery tells it from its false twin."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
GALLERY = sorted(EXAMPLES.glob("gallery/*.py"))


@pytest.mark.slow
@pytest.mark.no_cover
@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_a_quick_run_tells_the_theorem_from_its_twin(path, tmp_path, monkeypatch, blank_figures):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(sys, "argv", [str(path), "--quick"])
    outcome = runpy.run_path(str(path), run_name="__main__")["outcome"]
    theorem, twin = outcome.results["rates"]

    assert outcome.as_expected
    # A quick run has too few replicates for a pass, but the ratio must stay level.
    low, high = theorem["ratio_range"]
    assert theorem["verdict"] != "violated"
    assert high < 3 * low
    # Nor can it refute the twin, whose ratio must grow faster, and by more than the tolerance.
    level, growing = (max(path["growth"] for path in each["paths"]) for each in (theorem, twin))
    assert growing > max(level, twin["tolerance"])


def test_the_gallery_is_listed():
    page = (EXAMPLES / "README.md").read_text("utf-8")
    assert GALLERY
    assert all(f"(gallery/{path.name})" in page for path in GALLERY)
