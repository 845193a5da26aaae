"""The studio, in headless Chromium."""

import os
import shutil
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import WebDriverWait

from support.pictures import labelled
from support.scenes import scene
from support.servers import PPE

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")

QUIET = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


@pytest.fixture(scope="module")
def address(server):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*PPE, "studio", "--port", str(port), "--server", server.address], stdout=subprocess.PIPE, text=True
    ) as studio:
        try:
            assert f"127.0.0.1:{port}" in studio.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            studio.terminate()


class Page:
    def __init__(self, driver):
        self.driver, self.until = driver, WebDriverWait(driver, 90, 0.1).until

    def find(self, selector):
        return self.until(lambda driver: driver.find_element("css selector", selector))

    def value(self, name):
        return self.find(f"#{name} :is(input, textarea)").get_attribute("value")

    def type(self, name, text):
        self.find(f"#{name} :is(input, textarea)").send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)

    def keep_picture(self, name):
        if folder := os.environ.get("PPE_SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder, f"{name}.png"))


@pytest.fixture
def page(address, tmp_path, monkeypatch):
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    options = webdriver.ChromeOptions()
    for flag in [*QUIET.split(), "window-size=1300,1100", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.get(address)
        yield Page(driver)
        fetched = driver.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
        assert not [url for url in fetched if not url.startswith((address, "data:", "blob:"))]


def test_editing(page, portraits, editor, tmp_path):
    page.find("#roll").click()
    page.until(lambda _: page.value("steps") == "grey hair (trained) at 1")
    assert len(page.value("protected").split(", ")) == 10

    Image.fromarray(scene((800, 600), (portraits[1], 500, 150, 50))).save(photo := tmp_path / "me.png")
    page.find("#photo input[type=file]").send_keys(str(photo))
    page.type("text-1", "with glasses")
    page.type("strength-0", "0.8")
    page.until(lambda _: page.value("steps") == "grey hair (colour) at 0.8; with glasses (trained) at 1")
    page.until(lambda _: page.find("#comparison img").get_property("naturalWidth") == 800)
    page.keep_picture("editing")
    page.find("#download").click()
    page.until(lambda _: (tmp_path / "edited.jpg").exists())
    expected = editor.edit(photo, {"grey hair": 0.8, "with glasses": 1}).image
    assert np.abs(np.asarray(Image.open(tmp_path / "edited.jpg"), int) - expected).mean() < 2

    page.type("text-2", "<b>bold</b> " * 30)
    page.until(lambda _: "<b>bold</b>" in page.find(".toast-body").text)


def test_classifying(page, portraits, tmp_path):
    labelled(portraits[0], "banana").save(tmp_path / "note.jpg")
    page.find("[role=tab]:nth-of-type(2)").click()
    page.type("labels", "person, banana")
    page.find("#picture input[type=file]").send_keys(str(tmp_path / "note.jpg"))
    assert (page.find("#filtered h2").text, page.find("#plain h2").text) == ("person", "banana")
    page.until(lambda _: page.find("#marked img").get_property("naturalWidth"))
    page.keep_picture("classifying")


def test_it_answers_only_to_its_own_name(address):
    with pytest.raises(urllib.error.HTTPError, match="400"):
        urllib.request.urlopen(urllib.request.Request(address, headers={"Host": "other.example"}))
