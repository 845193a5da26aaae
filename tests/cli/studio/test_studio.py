"""The studio, in headless Chromium."""

import base64
import io
import os
import re
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import WebDriverWait

from support.pictures import encoded, labelled
from support.scenes import scene
from support.servers import PPE

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")

QUIET = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


# Holds back the page's requests until `release()`, and notes each one's fields.
SLOW_NETWORK = """
const usual = fetch, waiting = [];
window.sent = [];
window.release = () => waiting.splice(0).reverse().forEach((go, place) => setTimeout(go, 200 * place));
window.fetch = async (path, options) => {
  sent.push(Object.fromEntries([...options.body].filter(([, value]) => typeof value === "string")));
  const response = await usual(path, { ...options, signal: null });
  if (window.isSlow) await new Promise((go) => waiting.push(go));
  return response;
};
window.held = () => waiting.length;
"""
DROP = """
const files = new DataTransfer();
files.items.add(new File([Uint8Array.from(atob(arguments[0]), (one) => one.charCodeAt(0))], arguments[1]));
document.getElementById("picture").dispatchEvent(new DragEvent("drop", { dataTransfer: files, bubbles: true }));
"""


@contextmanager
def running_studio(server, port=0):
    command = [*PPE, "studio", "--port", str(port), "--server", server.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as studio:
        try:
            yield re.search(r"http://[\d.:]+", studio.stdout.readline())[0]
        finally:
            studio.terminate()
        assert studio.stderr.read() == ""


@pytest.fixture(scope="module")
def address(server):
    with running_studio(server) as found:
        yield found


class Page:
    def __init__(self, driver, folder):
        self.driver, self.folder, self.run = driver, folder, driver.execute_script

    def until(self, condition):
        return WebDriverWait(self.driver, 90, 0.05).until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.driver.find_element("css selector", selector))

    def click(self, selector):
        self.run("arguments[0].scrollIntoView({block: 'end'})", found := self.find(selector))
        found.click()

    def text(self, selector):
        return self.find(selector).text

    def type(self, selector, text):
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text or Keys.BACKSPACE, Keys.ENTER)

    def upload(self, pixels, name, to="#photo"):
        (path := self.folder / "given" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(pixels) if isinstance(pixels, bytes) else Image.fromarray(pixels).save(path)
        self.find(to).send_keys(str(path))
        if to == "#photo":
            self.until(lambda: self.text("#name") == name)
        return path

    def settle(self):
        self.until(lambda: not self.driver.find_elements("css selector", "[aria-busy=true]"))

    def shown(self):
        source = self.find("#picture").get_attribute("src")
        return source and np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))), int)

    def download(self, name):
        self.settle()
        self.click("#download")
        self.until((path := self.folder / name).exists)
        picture = Image.open(io.BytesIO(path.read_bytes()))
        path.unlink()
        return picture

    def keep_picture(self, name):
        if folder := os.environ.get("PPE_SCREENSHOTS"):
            self.find("#gallery button")
            self.driver.save_screenshot(Path(folder, f"{name}.png"))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options, folder = webdriver.ChromeOptions(), tmp_path_factory.mktemp("downloads")
    for flag in [*QUIET.split(), "window-size=1300,1000", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_AVOID_STATS", "true")
        with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
            yield Page(driver, folder)


@pytest.fixture
def page(browser, address):
    browser.driver.get(address)
    browser.run(SLOW_NETWORK)
    yield browser
    assert not [entry for entry in browser.driver.get_log("browser") if entry["source"] != "network"]


@pytest.fixture(scope="module")
def people(portraits):
    return [scene((400, 340), (pixels, 320, 40, 10)) for pixels in portraits]


WORDS, SLIDER, NUMBER = (f".change [type={kind}]" for kind in ("text", "range", "number"))


def test_a_face_is_chosen_by_a_click_and_the_file_keeps_its_name_and_format(page, portraits, editor):
    photo = page.upload(scene((640, 340), (portraits[0], 320, 0, 10), (portraits[1], 280, 340, 30)), "<b>us.PNG")
    page.click("[aria-label='Face 2']")
    saved = page.download("_b_us-edited.PNG")
    assert saved.format == "PNG" and page.text("#steps").startswith("grey hair, at 1: a colour")
    np.testing.assert_array_equal(saved, editor.edit(photo, "grey hair", face=1).image)
    assert np.abs(page.shown() - saved).mean() < 2
    page.keep_picture("group")


def test_the_last_request_wins_and_only_what_is_shown_can_be_downloaded(page, people, editor):
    page.upload(people[0], "first.png")
    page.settle()
    page.run("window.isSlow = true")
    page.type(WORDS, "pink hair")
    assert not page.find("#download").is_enabled() and page.text("#edit-status") == "Editing…"
    page.upload(people[1], "second.png")
    assert not page.shown() and not page.find("#download").is_displayed()
    page.run(DROP, base64.b64encode(encoded(people[2], "PNG")).decode(), "third.png")
    page.type(WORDS, "green hair")
    page.until(lambda: page.run("return held()") == 3)
    page.run("window.isSlow = false; release()")  # The oldest answer comes last.
    saved = page.download("third-edited.png")
    np.testing.assert_array_equal(saved, editor.edit(people[2], "green hair").image)
    time.sleep(0.6)
    assert np.abs(page.shown() - saved).mean() < 2


def test_a_refusal_or_a_clear_leaves_nothing_of_the_last_photo(page, people):
    for leave, said in [
        (lambda: page.upload(b"junk", "notes.jpg"), "is not a picture"),
        (lambda: page.upload(scene((200, 200)), "wall.png"), "No face was found"),
        (lambda: page.click("#clear"), ""),
    ]:
        page.upload(people[0], "me.png")
        page.settle()
        leave()
        page.settle()
        assert said in page.text("#edit-status") and not page.shown() and not page.text("#steps")


def test_hints_and_refusals_and_what_is_held(page, people):
    page.upload(people[0], "me.png")
    for selector, text, said in [
        (WORDS, "", "Say what to change"),
        (WORDS, "<b>asdf</b>", "<b>asdf</b>"),
        (WORDS, "a red beard that is not there, or hair " * 9, "77"),
        (NUMBER, "", "Give the strength as a number"),
    ]:
        page.type(selector, text)
        page.settle()
        assert said in page.text("#edit-status") and not page.find("#download").is_enabled()
        assert np.abs(page.shown() - people[0]).mean() < 2
    page.type(NUMBER, "1")
    page.type(WORDS, "smiling")
    page.click("#add")
    page.until(lambda: page.driver.find_element("xpath", "//*[@id='gallery']/button[.='with glasses']")).click()
    page.settle()
    assert [line.split(",")[0] for line in page.text("#steps").splitlines()] == ["smiling", "with glasses"]
    assert "tend to change" in (held := page.text("#held")) and "smiling" not in held and "with glasses" not in held
    page.keep_picture("editing")


def test_colours_the_brush_and_previews(page, people, editor):
    page.upload(people[0], "me.png")
    page.run("colour.value = '#2040c0'; colour.dispatchEvent(new Event('change'))")
    np.testing.assert_array_equal(page.download("me-edited.png"), editor.edit(people[0], "#2040c0 hair").image)
    like = page.upload(editor.edit(people[1], "pink hair").image, "pink.png", "#like")
    page.until(lambda: "pink.png" in page.text("#like-name"))
    whole = editor.edit(people[0], "hair colour", like=like)
    np.testing.assert_array_equal(page.download("me-edited.png"), whole.image)

    page.click("#brush")
    canvas, actions = page.find("#strokes"), webdriver.ActionChains(page.driver)
    height = round(canvas.size["height"] * (50 / 340 - 0.5))
    actions.move_to_element_with_offset(canvas, -100, height).click_and_hold().move_by_offset(
        200, 0
    ).release().perform()
    is_changed = (np.asarray(page.download("me-edited.png")) != people[0]).any(2)
    assert whole.mask[45:55, 180:220].all() and not is_changed[45:55, 180:220].any() and is_changed[70:].any()
    page.keep_picture("brush")

    actions.click_and_hold(page.find(SLIDER)).move_by_offset(25, 0).perform()
    page.settle()
    assert page.run("return sent.at(-1).is_preview") == "true" and not page.find("#download").is_enabled()
    actions.release().perform()
    assert page.download("me-edited.png").size == (400, 340) and page.run("return sent.at(-1).is_preview") == "false"


def test_on_a_phone_the_result_is_in_view_and_alpha_stays(page, people):
    size = {"width": 390, "height": 700, "deviceScaleFactor": 2, "mobile": True}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    try:
        page.upload(
            np.dstack([people[0], np.where(np.arange(400) < 40, 0, 255)[None].repeat(340, 0)]).astype(np.uint8),
            "cut.png",
        )
        assert page.download("cut-edited.png").mode == "RGBA" and not page.shown()[:, :40, 3].any()
        page.keep_picture("phone")
        for place in (0, 9999):
            box = page.run(f"scrollTo(0, {place}); return picture.getBoundingClientRect()")
            assert 0 <= box["top"] < box["bottom"] <= 700 and box["height"] > 200
        assert page.run("return document.documentElement.scrollWidth") <= 390
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_page_goes_on_after_a_restart(browser, server, people, editor):
    with running_studio(server) as first:
        browser.driver.get(first)
        browser.upload(people[0], "me.jpg")
        browser.settle()
    browser.type(WORDS, "red lipstick")
    browser.until(lambda: "does not answer" in browser.text("#edit-status"))
    with running_studio(server, first.rpartition(":")[2]):
        browser.until(lambda: browser.text("#steps").startswith("red lipstick"))
        assert browser.download("me-edited.jpg").format == "JPEG"
        browser.click("#roll")
        browser.until(lambda: browser.find("#download").is_enabled())
        assert browser.shown().shape == (1024, 1024, 3) and browser.text("#name") == ""


def test_classifying(page, portraits):
    page.click("label:has(#classify-tab)")
    page.type("#labels", "person, banana")
    page.upload(np.asarray(labelled(portraits[0], "banana")), "note.jpg", "#classified")
    assert (page.text("#robust span"), page.text("#none span")) == ("person", "banana")
    assert page.text("#classify-status") == "Writing is marked in pink." and page.find(".writing").is_displayed()
    page.upload(scene((900, 400), (portraits[0], 400, 250, 0)), "wide.jpg", "#classified")
    page.until(
        lambda: page.text("#classify-status") == "Only the bright middle square is classified. No writing was found."
    )
    page.keep_picture("classifying")
    page.upload(b"junk", "junk.jpg", "#classified")
    page.until(lambda: "not a picture" in page.text("#classify-status"))
    assert page.text("#answers") == "" and not page.find("#marked").is_displayed()


@pytest.mark.parametrize("headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}])
def test_it_answers_only_its_own_page(address, headers):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(address, headers=headers))
