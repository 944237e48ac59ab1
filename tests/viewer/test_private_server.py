from http.client import HTTPConnection
from unittest.mock import Mock

import pytest
import viser
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from bodyprint.viewer.web import browser
from bodyprint.viewer.web.access import Access, listen

ACCESS = Access(8000, "secret")
HOST, ORIGIN = ["127.0.0.1:8000"], ["http://127.0.0.1:8000"]


def get(access, path, **headers):
    connection = HTTPConnection("127.0.0.1", access.port)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.headers, response.read()


@given(st.text(), st.booleans())
def test_each_of_secret_host_and_origin_is_needed(other, is_socket):
    assert ACCESS.admits("/secret/", HOST, ORIGIN, is_socket)
    assert not ACCESS.admits(f"/secre{other.replace('t', '')}", HOST, ORIGIN, is_socket)
    assert not ACCESS.admits("/secret/", [f"{other}.test:8000"], [f"http://{other}.test:8000"], is_socket)
    assert not ACCESS.admits("/secret/", HOST, [f"{ORIGIN[0]}1{other}"], is_socket)
    assert not ACCESS.admits("/secret/", HOST * 2, ORIGIN, is_socket)
    assert ACCESS.admits("/secret/", HOST, [], is_socket) != is_socket


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_only_the_whole_link_opens_the_page(served):
    _, access = served
    status, headers, body = get(access, f"/{access.secret}/")
    assert status == 200 and b"<title>BodyPrint</title>" in body
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert get(access, "/")[0] == get(access, "/index.html")[0] == 403
    assert get(access, f"/{access.secret}/", Host=f"rebound.test:{access.port}")[0] == 403
    home = f"127.0.0.1:{access.port}"
    for path, origin in ("", f"http://{home}"), (access.secret, "http://other.test"), (access.secret, None):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{home}/{path}", origin=origin, proxy=None)


def test_a_client_gets_only_what_the_controls_offer(served, visit, monkeypatch):
    server, access = served
    monkeypatch.setattr(viser._viser, "ViserTunnel", tunnel := Mock(side_effect=RuntimeError))
    done, gui = [], server.gui
    server.accept(gui.add_button("disabled", disabled=True), done.append)
    server.accept(gui.add_button("hidden", visible=False), done.append)
    server.accept(gui.add_dropdown("person", ["Ada"]), done.append)
    slider = server.accept(gui.add_slider("frame", 0, 9, 1, 0), done.append)
    name = server.accept(gui.add_text("name", ""), done.append)
    page = visit(access.url)
    page.until(lambda: page.control("name"))

    page.send("ShareUrlRequest")
    for label, updates in [
        ("disabled", {"value": True}),
        ("hidden", {"value": True}),
        ("person", {"value": "../gallery.db"}),
        ("frame", {"value": 10}),
        ("frame", {"value": float("nan")}),
        ("name", {"value": [1]}),
        ("name", {"removed": True}),
    ]:
        page.send("GuiUpdateMessage", uuid=page.control(label)["uuid"], updates=updates)
    page.use("name", "last")
    server.act(60)
    assert (done, slider.value, name.value) == (["last"], 0, "last")
    assert server.request_share_url() is None and not tunnel.called


def test_a_double_click_acts_once(served, visit, eventually):
    server, access = served
    presses = []

    def once(_):
        presses.append(1)
        button.disabled = True

    button = server.accept(server.gui.add_button("once"), once)
    after = server.accept(server.gui.add_checkbox("after", False))
    page = visit(access.url)
    for label in "once", "once", "after":
        page.use(label)
    eventually(lambda: after.value)
    for _ in range(3):
        server.act(0)
    assert presses == [1]


def test_the_browser_is_not_given_the_secret_as_an_argument(monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(browser.subprocess, "Popen", popen := Mock())
    browser.announce(ACCESS.url, tmp_path, browse=True)
    (forward,) = tmp_path.iterdir()
    assert forward.as_uri() in popen.call_args.args[0] and ACCESS.url not in str(popen.call_args)
    assert ACCESS.url in forward.read_text() and forward.stat().st_mode & 0o077 == 0
