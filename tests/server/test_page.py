"""The page in real Chromium."""

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import EXAMPLES, REPORTS, program, serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program("chromium"), args=[offline])


@pytest.fixture
def page(browser, url):
    """Fails the test if the page throws, or asks anything of another server."""
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda r: (
                r.url.startswith(("http://127.0.0.1", "blob:", "data:")) or faults.append(r.url)
            ),
        )
        page.goto(url)
        yield page
        assert not faults


def download(page, name):
    with page.expect_download() as event:
        page.get_by_role("button", name=name).click()
    return event.value.suggested_filename, Image.open(event.value.path())


def test_upload_select_and_download(page, best):
    result = best.detect(EXAMPLES / "coins.jpg")
    page.set_input_files("#picker", EXAMPLES / "coins.jpg")
    expect(page.locator("#verdict")).to_have_text("Four or more things stand out")
    expect(page.locator("#odds li")).to_have_count(5)
    expect(page.locator("#objects button")).to_have_count(len(result.objects))

    x0, y0, x1, y1 = result.objects[1].box
    scale = page.locator("#outlines").bounding_box()["width"] / result.width / 2
    page.click("#outlines", position={"x": (x0 + x1) * scale, "y": (y0 + y1) * scale})
    expect(page.get_by_role("button", name="Object 2", exact=True)).to_have_attribute(
        "aria-pressed", "true"
    )
    name, picture = download(page, "Download object 2")
    assert (name, picture.tobytes()) == ("coins.object-2.png", result.objects[1].cutout().tobytes())
    name, picture = download(page, "Download 1:1")
    assert (name, picture.size) == ("coins.1-1.jpg", (420, 420))


def test_a_pressed_count_steers_the_objects_and_the_cut_out(page, best):
    page.set_input_files("#picker", EXAMPLES / "coins.jpg")
    page.get_by_role("button", name="Take 2").click()
    expect(page.locator("#objects button")).to_have_count(2)
    steered = best.detect(EXAMPLES / "coins.jpg", count=2).cutout()
    assert download(page, "Download the cut-out")[1].tobytes() == steered.tobytes()
    page.get_by_role("button", name="Take 2").click()
    expect(page.locator("#verdict")).to_have_text("Four or more things stand out")


def test_by_keyboard_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("button", name="Coffee").press("Enter")
    page.get_by_role("button", name="Object 1").press("Enter")
    page.get_by_role("radio", name="Objects").press("ArrowRight")
    expect(page.locator("#after")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    expect(page.locator("#photo")).to_have_css("clip-path", "inset(0px 100% 0px 0px)")
    expect(page.locator("#crops canvas")).to_have_count(5)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_broken_file_an_empty_photo_and_a_name_that_stays_text(page):
    name = "<img src=x onerror=alert(1)>.jpg"
    files = {name: REPORTS / "cat-truncated.jpg", f"2{name}": EXAMPLES / "grass.jpg"}
    page.set_input_files(
        "#picker",
        [{"name": n, "mimeType": "image/jpeg", "buffer": f.read_bytes()} for n, f in files.items()],
    )
    expect(page.locator("#status.error")).to_contain_text(f"{name}: the file is damaged")
    page.locator("#strip button").last.click()
    expect(page.locator("#verdict")).to_have_text("Nothing stands out here")
    expect(page.locator("#name")).to_have_text(f"2{name}")
    expect(page.locator("#status")).to_be_empty()
    expect(page.locator("#download")).to_be_hidden()


@pytest.mark.parametrize(
    "event",
    [
        "new DragEvent('drop', {dataTransfer: data})",
        "new ClipboardEvent('paste', {clipboardData: data})",
    ],
)
def test_dropping_and_pasting_a_format_that_browsers_cannot_show(page, event):
    script = (
        "data = new DataTransfer(); data.items.add(new File([new Uint8Array(bytes)], 'a.heic'))"
    )
    page.evaluate(
        f"bytes => {{ const {script}; document.dispatchEvent({event}) }}",
        list((REPORTS / "cat.heic").read_bytes()),
    )
    expect(page.locator("#photo")).to_have_js_property("naturalWidth", 451)


def test_the_page_asks_for_a_token(page):
    with serving("--token", "sesame") as (_, url):
        page.goto(url)
        page.get_by_role("button", name="Coffee").click()
        page.fill("#token", "sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_have_text("One thing stands out")


def test_the_api_reference_works_offline(page, url):
    page.goto(f"{url}/docs")
    expect(page.get_by_text("/v1/crop", exact=True).first).to_be_visible()
