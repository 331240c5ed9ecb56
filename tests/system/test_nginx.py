"""The systemd unit's command and the nginx configuration, as docs/server.md gives them."""

import asyncio
import re
import shlex
import subprocess
from contextlib import aclosing

import pytest
import trustme

from coalition_tui.client import Client, CoalitionError
from tests.support.processes import free_port
from tests.support.system import program
from tests.support.waiting import until
from tests.test_docs import blocks

pytestmark = pytest.mark.system


async def test_streams_and_waiting_reads_pass_through_nginx(machine, tmp_path):
    nginx, outer, inner, authority = program("nginx"), free_port(), free_port(), trustme.CA()
    url, ca = f"https://127.0.0.1:{outer}", tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(ca)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "chain.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    (site,), (unit,) = blocks("nginx"), blocks("ini")
    site = (
        site.replace("listen 443", f"listen 127.0.0.1:{outer}")
        .replace("7420", str(inner))
        .replace("/etc/coalition", str(tmp_path))
    )
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {folders}\n{site} }}"
    )
    machine.adopt(subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]))
    arguments = shlex.split(re.search(r"ExecStart=\S+ serve (.*)", unit)[1].replace("https://rooms.example.org", url))
    server = await machine.serve(*arguments, port=inner)
    direct = await machine.owner()
    assert (await (await direct.new_room("team")).ok("POST", "/invitations", {"id": "ann"}))["link"].startswith(
        f"{url}/join#"
    )
    async with (
        Client(url, direct.token, ca=ca) as sam,
        Client(url, (await direct.add("writer")).token, ca=ca) as writer,
    ):
        async with aclosing(sam.events("lobby", after=(await sam.room("lobby")).seq)) as events:
            waiting = asyncio.create_task(writer.call("read_messages", room="lobby", wait_s=50))
            assert (await anext(events)).data["status"] == "started"
            await sam.send("lobby", "through the proxy")
            assert (await waiting)["messages"][0]["text"] == (await anext(events)).data["text"] == "through the proxy"
        server.terminate()
        await until(lambda: server.poll() == 0)
        with pytest.raises(CoalitionError) as away:
            await sam.rooms()
    assert away.value.retryable and "through the proxy" not in server.output.read_text()
