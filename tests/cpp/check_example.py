"""ctest runs this, with the built example in PPE_EXAMPLE."""

import os
import subprocess

import numpy as np
from PIL import Image

from support.servers import replicas


def test_the_example_edits_a_face(server, editor, tmp_path):
    def example(text):
        return subprocess.run(
            [os.environ["PPE_EXAMPLE"], server.address, text, tmp_path / "out.png"],
            capture_output=True,
            text=True,
            check=False,
        )

    assert example("grey hair").stdout == "grey hair: colour\n"
    expected = editor.edit(editor.render(editor.sample(1, seed=3))[0], "grey hair").image
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), expected)
    refused = example(" ")
    assert (refused.returncode, refused.stderr) == (1, "ppe_edit: the text is empty\n")


def test_the_client_uses_both_replicas(small_bundle, tmp_path):
    with replicas(small_bundle) as (address, counts):
        for _ in range(6):
            subprocess.run([os.environ["PPE_EXAMPLE"], address, "afro", tmp_path / "out.png"], check=False)
        assert min(counts()) >= 4 and sum(counts()) == 18
