"""Serving beyond loopback's own name: with our TLS, and behind Caddy as `connect phone` says."""

import http.client
import re
import socket
import ssl
import subprocess

import pytest
import trustme
from playwright.sync_api import expect

from foreshow.contracts.base.errors import Refusal
from tests.support import eventually, program
from tests.support.browser import authenticator, enrol
from tests.support.command import cli
from tests.support.daemon import send


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate = made.issue_cert("localhost", "foreshow.example")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    return tmp_path / "ca.pem"


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ('listen = "127.0.0.1:1"', "needs `public_url`"),
        ('listen = "127.0.0.1:1"\npublic_url = "https://a.example"', "needs TLS"),
        ('public_url = "http://a.example"', "should be https"),
        ('public_url = "https://a.example/foreshow"', "no path"),
        ('public_url = "https://192.0.2.1"', "needs a name"),
        ('[notify.a]\nwebhook = "http://a.example"\nsecret = { env = "MAIL_PASSWORD" }', "needs https"),
        ('[notify.a]\napprise = { env = "MAIL_PASSWORD" }', "that Apprise knows"),
    ],
)
def test_an_unsafe_config_does_not_start(configure, config, said):
    with pytest.raises(Refusal, match=said):
        configure(config).start()


def test_our_own_tls(configure, account, authority, port):
    top = f'public_url = "HTTPS://Foreshow.example/"\nlisten = "127.0.0.1:{port}"\n'
    top += 'tls_cert = "cert.pem"\ntls_key = "key.pem"'
    daemon = configure(top, mail=account).start()
    assert daemon.propose(send())["review_url"].startswith("https://foreshow.example/plans/")

    def get(path, **headers):
        connection = http.client.HTTPSConnection(
            "localhost", port, context=ssl.create_default_context(cafile=authority)
        )
        connection.request("GET", path, headers={"Host": "foreshow.example"} | headers)
        with connection.getresponse() as response:
            return response.status, response.headers["Set-Cookie"]

    link = daemon.call("POST", "/v1/sign-in-links", daemon.approver).json["url"]
    assert re.match(r"__Host-foreshow=.*Secure", get(link.removeprefix("https://foreshow.example"))[1])
    others = [{}, {"Host": "evil.example"}, {"Origin": "http://foreshow.example"}]
    assert [get("/healthz", **each)[0] for each in others] == [200, 403, 403]


def test_the_recipe_for_a_phone(configure, account, smtp, authority, port, receiver, browser, tmp_path):
    daemon = configure("# Mine", mail=account).start()
    connect = ("connect", "phone", "alex", "--home", daemon.home)
    first = cli(*connect, "--url", f"localhost:{port}", "--notify", stdin=f"json://{receiver.host}/phone\n")
    assert (first.returncode, "does not lead to the daemon yet" in first.stderr) == (1, True)
    assert "loopback link" in cli("doctor", "--home", daemon.home).stdout
    old, recipe = daemon.port, re.search(r"^localhost.*?^}", first.stdout, re.M | re.S)[0]
    daemon.stop()
    recipe = recipe.replace(f"localhost:{old}", f"localhost:{daemon.start().port}")
    # Only the certificate differs from the recipe: Caddy would get one from the internet.
    own = f"\ttls {tmp_path}/cert.pem {tmp_path}/key.pem\n\tbind 127.0.0.1\n}}"
    (tmp_path / "Caddyfile").write_text("{\n\tadmin off\n\tauto_https off\n}\n" + recipe.replace("}", own))
    environment = {"HOME": str(tmp_path)}
    with subprocess.Popen([program("caddy"), "run"], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL) as caddy:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            second = cli(*connect, SSL_CERT_FILE=str(authority))
            assert (second.returncode, receiver.at("/phone")[0]["title"]) == (0, "Foreshow can reach you here")
            with browser.new_context(ignore_https_errors=True) as context:
                authenticator(page := context.new_page())
                enrol(page, re.search(r"https://\S+code=\S+", second.stdout)[0])
                context.clear_cookies()
                daemon.propose(send())
                eventually(lambda: receiver.at("/phone")[1:])
                page.goto(receiver.at("/phone")[1]["message"].split()[-1])
                page.get_by_role("button", name="Sign in with a passkey").click()
                page.get_by_role("button", name="Approve").click()
                expect(page.locator(".receipt.completed")).to_contain_text("with a passkey")
        finally:
            caddy.terminate()
    assert (len(smtp.deliveries), "# Mine" in (tmp_path / "foreshow.toml").read_text()) == (1, True)
