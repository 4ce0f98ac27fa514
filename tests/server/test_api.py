import base64
import io
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import EXAMPLES, REPORTS, encoded, records, run, serving

from subitize import Detector
from subitize.server import guard, start
from subitize.server.app import create_app
from subitize.server.workers import PixelBudget

CAT, COINS, GRASS = (EXAMPLES / f"{name}.jpg" for name in ("cat", "coins", "grass"))


def connect(workers, **options):
    return TestClient(create_app(workers, **options), "http://localhost")


@pytest.fixture
def client(workers):
    with connect(workers) as client:
        yield client


def post(client, endpoint, photo=CAT, name=None, headers=None, files=None, **fields):
    upload = (name or photo.name, photo.read_bytes()) if hasattr(photo, "name") else ("a", photo)
    files = {"file": upload, **(files or {})}
    return client.post(f"/v1/{endpoint}", files=files, data=fields, headers=headers)


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def test_the_answers_are_those_of_the_command_line(client):
    assert post(client, "detect").json() == records(run("detect", CAT, "--json"))[0] | {
        "path": "cat.jpg"
    }
    cut = run("cut", CAT, "--trim", "--background", "blur", "-o", "-").stdout_bytes
    assert post(client, "cut", trim=True, background="blur").content == cut
    assert (
        post(client, "crop", size="40x30").content
        == run("crop", CAT, "-s", "40x30", "-o", "-").stdout_bytes
    )
    boxes = records(run("crop", CAT, "-s", "1:1,3:1", "--json"))[0]["crops"]
    assert post(client, "crop", size="1:1,3:1", json=True).json()["crops"] == boxes


def test_saved_pictures_come_as_data_urls(client):
    answer = post(client, "detect", COINS, save=["mask,labels", "gaze"]).json()
    assert answer["files"].keys() == {"mask", "labels", "gaze"}
    labels = Image.open(io.BytesIO(base64.b64decode(answer["files"]["labels"].split(",")[1])))
    assert labels.point(lambda number: number == 2).getbbox() == tuple(answer["objects"][1]["box"])


def test_several_files_come_as_a_zip_and_names_stay_text(client):
    answer = post(client, "crop", name="../é<b>;.jpg", size=["1:1", "40x30"])
    assert zipfile.ZipFile(io.BytesIO(answer.content)).namelist() == [
        "é<b>;.1-1.jpg",
        "é<b>;.40x30.jpg",
    ]
    assert answer.headers["content-disposition"] == "inline; filename*=UTF-8''%C3%A9%3Cb%3E%3B.zip"


def test_a_background_is_an_upload_and_never_a_path(client):
    ground = ("g.png", encoded(Image.new("RGB", (9, 9), "blue"), "PNG"))
    answer = post(client, "cut", quality="fast", files={"background_file": ground})
    assert Image.open(io.BytesIO(answer.content)).getpixel((450, 0)) == (0, 0, 255, 255)
    assert "not a solid colour" in post(client, "cut", background=str(GRASS)).json()["error"]
    assert client.post("/v1/detect", data={"file": str(CAT)}).status_code == 422


def test_nothing_to_cut_out_is_no_error(client):
    answer = post(client, "cut", GRASS)
    assert (answer.status_code, answer.headers["subitize-count"]) == (204, "0")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("endpoint", "fields", "status", "cause"),
    [
        ("detect", {"photo": REPORTS / "cat-truncated.jpg"}, 422, "truncated"),
        ("detect", {"photo": REPORTS / "empty.jpg"}, 422, "empty"),
        (
            "detect",
            {"photo": b"GIF89a\xff\x7f\xff\x7f\0\0\0,\0\0\0\0\1\0\1\0\0\2"},
            413,
            "256 megapixels",
        ),
        ("detect", {"quality": "good"}, 422, "quality: "),
        ("detect", {"qualty": "best"}, 422, "qualty: "),
        ("detect?quality=best", {}, 422, "form fields"),
        ("cut", {"format": "jpg"}, 422, "JPEG has no transparency"),
        ("cut", {"object": 2}, 422, "no object 2"),
        ("cut", {"files": {"background_file": b"junk"}}, 422, "the background: not a readable"),
        ("crop", {}, 422, "size: "),
        ("crop", {"size": "16000x16000"}, 413, "together"),
    ],
)
def test_a_refusal_names_its_cause(client, endpoint, fields, status, cause):
    answer = post(client, endpoint, **fields)
    assert (answer.status_code, cause in answer.json()["error"]) == (status, True)


def test_a_count_steers_every_endpoint(client):
    coins = EXAMPLES / "coins.jpg"
    assert len(post(client, "detect", coins, count=2).json()["objects"]) == 2
    assert post(client, "crop", coins, count=1, size="1:1", json=True).json()["count"] == 1
    assert "found 2" in post(client, "cut", coins, count=2, object=3).json()["error"]
    assert "count" in post(client, "detect", coins, count=5).json()["error"]


NUMBERS = st.sampled_from(["0", "1", "0.3", "-1", "nan", "inf", "1e9", ""])
OPTIONS = {
    "cut": dict.fromkeys(["trim", "each", "mask_only", "at_least_one"], st.booleans())
    | {"background": st.sampled_from(["blur", "red", "#0008", "rgb(999,0,0)"]), "object": NUMBERS},
    "crop": dict.fromkeys(["zoom", "json"], st.booleans())
    | {"size": st.from_regex(r"\A[0-9]{1,3}(\.5)?[x:][0-9]{1,3}\Z")},
}


@given(
    st.sampled_from(["cut", "crop"]),
    st.sampled_from(["1x1", "1x256", "cat-24x16", "all-transparent"]),
    st.data(),
)
def test_any_options_with_a_real_photo_get_an_answer_or_a_cause(url, endpoint, name, data):
    shared = {"format": st.sampled_from(["png", "jpg", "webp"]), "margin": NUMBERS}
    shared["count"] = NUMBERS
    fields = data.draw(st.fixed_dictionaries({}, optional=OPTIONS[endpoint] | shared))
    with httpx.Client(base_url=url, timeout=60) as client:
        answer = post(client, endpoint, REPORTS / f"{name}.png", quality="fast", **fields)
    assert answer.status_code in (200, 204) or (
        answer.status_code == 422 and answer.json()["error"]
    )


def test_the_size_limit_holds_with_and_without_a_declared_length(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_BYTES", 1000)
    request = client.build_request("POST", "/v1/detect", files={"file": bytes(2000)})
    kind = {"content-type": request.headers["content-type"]}
    for content in (request.read(), iter([request.read()])):
        assert client.post("/v1/detect", content=content, headers=kind).status_code == 413


def test_a_token_guards_the_api_and_metrics(workers):
    client = connect(workers, token="sesame")
    for wrong in ({}, {"authorization": "Bearer open"}, {"authorization": "Basic sesame"}):
        assert post(client, "detect", headers=wrong).status_code == 401
    assert [client.get(path).status_code for path in ("/metrics", "/health", "/")] == [
        401,
        200,
        200,
    ]
    assert post(client, "detect", headers={"authorization": "Bearer sesame"}).status_code == 200


@pytest.mark.parametrize("token", [None, ""])
def test_beyond_loopback_a_token_is_made(monkeypatch, capsys, token):
    served = []
    monkeypatch.setattr(start, "is_loopback", lambda _: False)
    monkeypatch.setattr(start.uvicorn.Server, "run", lambda self, _: served.append(self.config.app))
    start.start("127.0.0.1", 0, token, (), 4, None, "cpu", 1)
    client, made = TestClient(served[0]), re.search(r"Bearer \S{32}", capsys.readouterr().err)[0]
    assert post(client, "detect").status_code == 401
    assert post(client, "detect", headers={"authorization": made}).status_code == 200
    assert not any(map(guard.is_loopback, ["0.0.0.0", "::", "", "localhost.example"]))


def test_other_sites_and_proxies_are_refused_unless_allowed(client, workers):
    site = {"origin": "https://site.example"}
    for headers in (site, {"host": "site.example"}, {"x-forwarded-for": "192.0.2.1"}):
        answer = post(client, "detect", headers=headers)
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers
    answer = post(connect(workers, origins=[site["origin"]]), "detect", headers=site)
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (
        200,
        site["origin"],
    )


def test_a_full_queue_answers_503_while_health_and_metrics_go_on(workers, monkeypatch):
    go, detect = threading.Event(), Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *a, **k: go.wait(60) and detect(*a, **k))
    with connect(workers, queue=3) as client, ThreadPoolExecutor(3) as pool:
        held = [pool.submit(post, client, "detect") for _ in range(3)]
        wait_until(lambda: "subitize_requests_in_hand 3" in client.get("/metrics").text)
        refused = post(client, "detect")
        assert client.get("/health").json()["status"] == "ok"
        go.set()
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert [answer.result().status_code for answer in held] == [200] * 3
        assert 'requests_total{path="/v1/detect",status="200"} 3' in client.get("/metrics").text


def test_pixels_in_flight_stay_under_the_cap():
    budget, flying, peaks = PixelBudget(10), [], []

    def work(pixels):
        with budget.spend(pixels):
            flying.append(pixels)
            time.sleep(0.002)
            peaks.append(sum(flying))
            flying.remove(pixels)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, [3, 10, 4, 7, 1] * 8))
    assert (len(peaks), max(peaks)) == (40, 10)


def test_sigterm_finishes_what_is_in_flight():
    request = httpx.Request("POST", "http://localhost", files={"file": CAT.read_bytes()})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with (
        serving() as (process, url),
        socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as line,
    ):
        line.sendall(f"POST /v1/detect HTTP/1.1\r\n{head}\r\n".encode() + request.read()[:99])
        wait_until(lambda: "in_hand 1" in httpx.get(f"{url}/metrics", timeout=60).text)
        process.terminate()
        time.sleep(0.3)
        line.sendall(request.read()[99:])
        assert b'"count":1' in line.makefile("rb").read()
        assert process.wait(30) in (0, -signal.SIGTERM)


def test_schemathesis_finds_no_server_error(url, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = "--checks", checks, "--seed", "1", "--max-examples", "25"
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()"]
    done = subprocess.run(
        [*command, "run", f"{url}/openapi.json", *options],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stdout
