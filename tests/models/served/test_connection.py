import gzip
import json
import os
import ssl
import tracemalloc

import pytest
import trustme
from support.asking import ask, open_openai, served
from support.fake_server import Response, completion

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings, TransientError
from peerscope.models.served.connection import LARGEST_REPLY

KEY = "0123456789abcdef-test"
GZIPPED = {"Content-Encoding": "gzip"}


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


def at(url):
    return open_openai(f"m@{url}", ModelSettings())


def test_a_gzipped_reply_at_the_limit_is_read(serve):
    def handle(call):
        padded = json.dumps(completion(call)).encode().ljust(LARGEST_REPLY)
        return Response(gzip.compress(padded, 1), headers=GZIPPED)

    assert ask(served(serve(handle))).text == "A"


@pytest.mark.parametrize("status", [200, 500])
def test_a_reply_past_the_limit_stops_the_run_and_is_not_asked_for_again(serve, status):
    server = serve(lambda call: Response(b" " * (LARGEST_REPLY + 1), status))
    with pytest.raises(RunStopped, match=r"more than 32 MiB.*same command resumes"):
        ask(served(server), retry=True)
    assert len(server.calls) == 1


def test_a_small_gzipped_reply_is_not_unpacked_past_the_limit(serve):
    packed = gzip.compress(b" " * (LARGEST_REPLY // 2)) * 32
    model = served(serve(lambda call: Response(packed, headers=GZIPPED)))
    tracemalloc.start()
    try:
        with pytest.raises(RunStopped, match="more than 32 MiB"):
            ask(model)
        assert tracemalloc.get_traced_memory()[1] < 2 * LARGEST_REPLY
    finally:
        tracemalloc.stop()


def test_broken_gzip_is_a_passing_fault(serve):
    with pytest.raises(TransientError, match="was dropped"):
        ask(served(serve(lambda call: Response(b"not gzip", headers=GZIPPED))))


def test_a_proxy_is_used_for_servers_elsewhere_only(serve, monkeypatch):
    proxy, local = serve(), serve()
    monkeypatch.setenv("http_proxy", proxy.root)
    ask(served(local))
    ask(at("http://model.invalid/v1"))
    assert [call.path for call in proxy.calls] == ["http://model.invalid/v1/chat/completions"]


def test_all_proxy_is_used_for_a_providers_server(serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("ALL_PROXY", proxy.root.removeprefix("http://"))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://model.invalid/v1")
    ask(open_openai("m", ModelSettings()))
    assert [call.path for call in proxy.calls] == ["http://model.invalid/v1/chat/completions"]


@pytest.mark.parametrize("login", ["", "ada:sesame@"])
def test_a_proxy_is_not_shown_the_key_for_an_https_server(serve, monkeypatch, login):
    proxy = serve()
    monkeypatch.setenv("https_proxy", proxy.root.replace("//", f"//{login}"))
    monkeypatch.setenv("PEERSCOPE_API_KEY", KEY)
    with pytest.raises(TransientError, match="Cannot connect") as caught:
        ask(at("https://model.invalid/v1"))
    assert [call.path for call in proxy.gets] == ["model.invalid:443"]
    assert KEY not in str(proxy.gets)
    assert "sesame" not in str(caught.value)


def test_a_socks_proxy_is_refused_with_a_remedy(serve, monkeypatch):
    monkeypatch.setenv("https_proxy", serve().root.replace("http", "socks5"))
    with pytest.raises(InputError, match=r"SOCKS.*HTTPS_PROXY"):
        ask(at("https://model.invalid/v1"))


def test_a_private_authority_is_trusted_only_when_named(serve, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server = serve(tls=tls)
    with pytest.raises(TransientError, match=r"Cannot connect.*certificate verify failed"):
        ask(served(server))
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert ask(served(server)).text == "A"
