"""Jobs in processes of their own, here and on a real local Ray, that are killed midway."""

import re
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import pytest
from PIL import Image

from benchmarks.ray_cluster import local_ray
from ppe_sdk.runtimes.parity import cosine, psnr
from support.servers import PPE

PHOTOS = 14


@pytest.fixture(scope="module")
def photos(portraits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for i in range(PHOTOS):
        Image.fromarray(portraits[i % 3]).resize((128 + i,) * 2).save(folder / f"{i:02}.png")
    return folder


@pytest.fixture(scope="module")
def cluster():
    with local_ray() as address:
        yield address


def start(*arguments):
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
    return subprocess.Popen(
        [*PPE, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=hear_ctrl_c,
    )


def wait_for_outputs(job, folder, count):
    while len(list(folder.glob("*.png"))) < count:
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.02)


def pictures(folder):
    return {path.name: np.asarray(Image.open(path)) for path in folder.glob("[!.]*")}


@pytest.fixture(scope="module")
def edited_here(photos, bundle, tmp_path_factory):
    """Interrupted by Ctrl-C, then killed, then finished."""
    out = tmp_path_factory.mktemp("here")
    command = ("edit", photos, "smiling", "--aligned", "-o", out, "--bundle", bundle)
    endings = []
    for count, stop in ((2, signal.SIGINT), (7, signal.SIGKILL)):
        with start(*command) as job:
            wait_for_outputs(job, out, count)
            job.send_signal(stop)
            endings.append((job.wait(30), job.stderr.read().strip()))
    (out / ".0123456789ab.partial").touch()
    with start(*command) as job:
        return out, endings, job.stderr.read()


def test_a_stopped_job_goes_on(edited_here, photos, editor):
    out, endings, summary = edited_here
    assert endings == [(130, ""), (-signal.SIGKILL, "")]
    done, skipped = map(int, re.search(r"(\d+) done.* (\d+) already done, 0 failed", summary).groups())
    assert done + skipped == PHOTOS and skipped >= 4 and not list(out.glob(".*.partial"))
    assert pictures(out).keys() == pictures(photos).keys()
    np.testing.assert_array_equal(
        pictures(out)["07.png"], editor.edit(photos / "07.png", "smiling", aligned=True).image
    )


def test_ray_gives_the_same_edits_though_a_worker_is_killed(cluster, edited_here, photos, bundle, tmp_path):
    def workers():
        found = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                found += [process] if "_Worker" in " ".join(process.cmdline()) else []
        return found

    with start(
        "edit", photos, "smiling", "--aligned", "-o", tmp_path, "--bundle", bundle, "--ray", cluster, "--workers", 2
    ) as job:
        wait_for_outputs(job, tmp_path, 1)
        running = workers()
        assert len(running) == 2
        running[0].kill()
        assert job.wait(300) == 0 and f"{PHOTOS} done" in job.stderr.read()
    here, there = pictures(edited_here[0]), pictures(tmp_path)
    assert here.keys() == there.keys() and min(psnr(here[name][None], there[name][None]) for name in here) > 42


def test_ray_gives_the_same_embeddings(cluster, other_clip_bundle, photos, tmp_path):
    (tmp_path / "bad.jpg").write_text("junk")
    command = ("embed", tmp_path / "bad.jpg", photos, "--filter", "none", "--bundle", other_clip_bundle)
    for name, options in (("here", ()), ("ray", ("--ray", cluster))):
        with start(*command, "-o", tmp_path / f"{name}.npy", *options) as job:
            assert "1 failed" in job.stderr.read()
    here, there = (np.load(tmp_path / f"{name}.npy") for name in ("here", "ray"))
    assert not there[0].any() and cosine(here[1:], there[1:]) > 0.9995
    assert (tmp_path / "here.ids.csv").read_bytes() == (tmp_path / "ray.ids.csv").read_bytes()


def test_the_cluster_listens_on_loopback_alone(cluster):
    hosts = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            hosts |= {one.laddr.ip for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
