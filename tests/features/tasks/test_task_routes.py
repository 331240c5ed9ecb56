"""Who may do what to tasks, and what they are told."""

import pytest

from tests.support.members import code
from tests.support.tasks import Tasks


@pytest.fixture
def tasks(sam):
    return Tasks(sam)


async def refusal(member, verb, **body):
    return (await member.http("POST", f"/tasks/{verb}", body)).json()["error"]["message"]


async def test_an_unknown_number_is_refused(sam, tasks):
    await tasks.add("one")
    assert "no task 7" in await refusal(sam, "add", tasks=[{"text": "two", "after": [7]}])


async def test_a_circle_is_refused(sam, tasks):
    await tasks.add("one")
    await tasks.add("two", after=[1])
    assert "1 after 2 after 1" in await refusal(sam, "edit", task=1, after=[2])


async def test_an_agent_without_a_runner_is_refused(sam, writer):
    assert "takes no tasks" in await refusal(sam, "add", tasks=[{"text": "one", "agents": ["writer"]}])


async def test_a_repeated_request_adds_nothing(sam):
    body = {"tasks": [{"text": "one"}], "key": "k"}
    assert [(await sam.ok("POST", "/tasks/add", body))["tasks"] for _ in range(2)] == [[1], [1]]


async def test_an_agent_reads_and_proposes_with_one_tool(sam, tasks, writer):
    await tasks.add("one")
    result = await writer.tool("tasks", propose="two", after=[1])
    assert [(task["text"], task["state"]) for task in result["tasks"]] == [("one", "waiting"), ("two", "proposed")]
    assert "writer proposes task 2" in (await sam.needs_you("task"))[0]["text"]


@pytest.mark.parametrize("verb", ["accept", "done", "drop", "force", "start"])
async def test_an_agent_cannot_decide_about_a_task(writer, verb):
    await writer.tool("tasks", propose="mine")
    assert code((await writer.http("POST", f"/tasks/{verb}", {"task": 1})).json()) == "forbidden"


async def test_the_digest_begins_with_the_tasks(sam, tasks, writer):
    await writer.say("@sam a word")
    await tasks.add("one")
    await tasks.do("done", 1)
    lines = (await sam.ok("GET", "/digest", after=0))["lines"]
    assert [line["kind"] for line in lines[:2]] == ["task", "for you"]
