import json

import pytest

from coalition_tui.features.steward.screening import screen
from tests.support.members import code

HARMLESS = [
    "Released 2026-03-14 at 10:42:07, or 14.03.2026, 03/14/2026, 01-02-2026 10:30, 2026-03-14T10:42:07+02:00",
    "It costs 1,299.00 or €1.234.567,89, 300 euros, $12 000 000, +1 200 000 000 USD, 250-300 each",
    "v2.14.4, 1.0.0+20130313144700, Chrome 156.0.8078.73, 192.168.100.200:8080, react@18.2.0",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b, 0123456789ab, 550e8400-e29b-41d4-a716-446655440000",
    "git@github.com:org/repo.git, icon@2x.png, @writer, 1700000000 rows, ISBN 978-3-16-148410-0",
    "password = os.environ['PASSWORD'], token: $TOKEN, the token is expired, max_tokens=4096",
    "ssh deploy@prod.example.com",
    "ssh -i ~/.ssh/id -p 2222 deploy@prod.example.com uptime, or ssh://deploy@prod.example.com/repo",
    "scp build.tar deploy@prod.example.com:/srv",
    "getty@tty1.service and postgresql@16-main.service failed",
    "W@x.reshape(3), a@b.T, q@k.transpose(1, 2), x@self.weight",
    "batch sizes 256 512 1024",
    "ports 8080 8443 9090, steps 100 200 1000, years 2021 2022 2023 2024, 1735689600000 ms, order number is 12345678",
    "DB_PASSWORD=$DB_PASSWORD, SECRET_KEY=<your key>, API_KEY=your_key_here, PASSWORD_FILE=/run/secrets/db",
    "def login(password: str, token: Token): connect(password=password, secret=settings.secret)",
    "SECRET_KEY = get_random_secret_key()",
    "if password == expected1: pass",
    "use the --password option, --token TOKEN, or --password-stdin. The password is required",
    "docker run -u 1000:1000 x; curl -u $USER:$PASS https://example.com; mkdir -p build2",
    "Authorization: Bearer <token>, or Authorization: Basic authentication",
    "https://docs.stripe.com/webhooks/quickstart, https://github.com/adnanh/webhook/commit/3f786850e387550fdab8",
    "https://react.dev/reference/react/hooks/useDeferredValue",
    "4111 1111 1111 1112 is no card, and 1234567812345670 has no issuer",
    "task-list-for-the-big-release-day",
    "call me at 10:30 on 2026-03-14, sk-learn-is-a-fine-library-name, postgresql://user:${PASS}@db/x",
]
STOPPED = [
    *(
        f"{prefix}{'aB3' * 12}"
        for prefix in ("sk-", "sk-ant-", "ghp_", "xoxb-", "AIza", "coal_", "Bearer ", "api_key = ")
    ),
    "AKIA" + "IOSFODNN7EXAMPLE",
    "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    "my password is hunter22",
    "postgres://sam:s3cret@db/x",
    "write to Ann.Lee+x@example.co.uk.",
    *(
        f"ring {number}."
        for number in (
            "+49 30 9018 2000",
            "+14155552671",
            "(415) 555-2671",
            "415-555-2671",
            "020 7946 0958",
            "06 12 34 56 78",
        )
    ),
    "phone: 5552671",
    "my number is 07700900123",
    "call 07700900123",
    "redis-cli -a S3cret99x",
    "call me on 415 555 2671",
    "SECRET_KEY=8f3k2j4h5g6f7d8s9a0q1w2e",
    "export AWS_SECRET_ACCESS_KEY=" + "wJalrXUtnFEMI/K7MDENG/bPxRfiCY",
    "DB_PASSWORD=supersecret",
    "POSTGRES_PASSWORD: supersecret",
    "PGPASSWORD=letmein psql",
    '{"password": "opensesame"}',
    "mysql --password S3cret99x",
    "login --password=letmein",
    "mysql -u root -pS3cret99x",
    "curl -u admin:S3cret99 https://example.com",
    "curl -sS --user 'admin:letmein' https://example.com",
    "Authorization: Basic YWRtaW46UzNjcmV0OTk=",
    "https://hooks.slack.com/services/" + "T00000000/B00000000/" + "X" * 24,
    "https://discord.com/api/webhooks/123456789012345678/" + "aB3" * 20,
    "https://acme.webhook.office.com/webhookb2/550e8400-e29b-41d4-a716-446655440000@x/IncomingWebhook/a",
    "4111 1111 1111 1111",
    "card 5500-0000-0000-0004, exp 12/29",
    "378282246310005",
    "ssh is down, so write to ann@example.com",
]


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_looks_like_a_secret_passes(text):
    assert screen([text]) is None


@pytest.mark.parametrize("text", STOPPED)
def test_secrets_and_contact_details_are_stopped(text):
    assert screen([text])


def test_the_steward_knows_a_lockers_values_but_not_its_everyday_words():
    locker = ["I can only spend 450 this month", "the list", "Allergic to shellfish", "yes", "30 minutes"]
    for text in ("she has 450 left", "ALLERGIC to shellfish!", "only spend 450"):
        assert screen([text], locker, public="list")
    assert not screen(["yes, I can do the list this month in 30 minutes"], locker, public="list")


def test_a_word_or_a_sum_of_a_brief_does_not_ban_it_in_another_sense():
    locker = ["places", "200 euros", "accommodation", "at most $404"]
    for text in ("I like places near the river", "the API returns 200 again", "no accommodation", "a 404 page"):
        assert screen([text], locker) is None
    for text in ("she has 200 euros", "only €200", "404 dollars"):
        assert screen([text], locker)


async def test_the_steward_stops_words_shows_only_that_and_lets_a_person_insist(sam, writer):
    await sam.say("a@b.org before the Steward is on")
    await sam.settings(steward=True)
    head = (await sam.view())["seq"]
    assert "email" in (await writer.tool("send_message", text="mail MARKER@b.org"))["error"]["message"]
    assert code(await writer.tool("set_status", status="using AKIAMARKER0123456789")) == "stopped"
    assert await writer.refused("POST", "/messages", {"text": "MARKER@b.org", "anyway": True}) == (403, "stopped")
    assert await sam.refused("PATCH", "", {"topic": "MARKER@b.org"}) == (403, "stopped")
    for _ in range(2):
        await sam.say("me@b.org", anyway=True, key="k")
    since = json.dumps((await sam.events())[head:])
    assert "MARKER" not in since and "email" not in since
    reviews = [(data["seat"], data["status"], data["result"]) for data in await sam.calls("steward:review")]
    assert reviews == [("host", "done", "stopped")] * 4 + [("host", "done", "passed")]
