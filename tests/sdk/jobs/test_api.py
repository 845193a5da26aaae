"""Jobs from Python return what happened, and print nothing."""

import io
from pathlib import Path

import numpy as np
import pytest

from ppe_sdk import InputError, jobs


def test_each_job_returns_its_summary(put, small_bundle, capsys):
    put("in/a.jpg", "in/b.png")
    Path("in/c.jpg").write_text("junk")
    Path("in/texts.txt").write_text("a fox\n")
    here, started = {"connection": jobs.Connection(str(small_bundle), "onnxruntime")}, []

    summary = jobs.edit_pictures(
        "in", {"afro": 0.5}, "out", aligned=True, options=jobs.RunOptions(on_start=started.extend), **here
    )
    assert (summary.done, summary.skipped, summary.failed, summary.passed_over) == (2, 0, 1, {"not a picture": 1})
    assert (summary.first_failures[0][0], summary.failures_file) == ("in/c.jpg", Path("out/ppe-failures.csv"))
    assert [(step.text, step.strength) for step in started] == [("afro", 0.5)]

    assert jobs.embed_pictures(["in/a.jpg", Path("in/b.png")], "e.npy", filter="mine", **here).done == 2
    assert jobs.embed_texts("in/texts.txt", "t.npy", **here).done == 1
    assert (np.load("e.npy").shape, np.load("t.npy").shape) == ((2, 8), (1, 16))
    assert jobs.classify_pictures("in/a.jpg", ["fox"], table := io.StringIO(), **here).out is None
    assert table.getvalue() == "file,label,probability,error\nin/a.jpg,fox,1.0,\n"
    assert jobs.find_writing("in/*.png", "w.csv", **here).done == 1
    with pytest.raises(InputError, match="no file or folder absent"):
        jobs.embed_pictures("absent", "other.npy", **here)
    assert capsys.readouterr() == ("", "")
