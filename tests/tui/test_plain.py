"""Plain mode runs the app's own actions."""


async def typing(machine, *lines):
    done = await machine.run("--plain", stdin="".join(f"{line}\n" for line in lines).encode())
    assert done.status == 0, done.err
    return done.out


async def test_a_command_of_the_app_works_and_its_form_is_filled_in_by_lines(machine, sam):
    printed = await typing(machine, "/connect writer claude", "/topic", "Ship it", "")
    assert "claude mcp add-json" in printed
    assert (await sam.view())["topic"] == "Ship it"


async def test_only_the_word_for_it_confirms(machine, sam, writer):
    await typing(machine, "/remove writer", "y")
    assert await sam.member("writer")
    assert await sam.texts() == []
    await typing(machine, "/remove writer", "/yes")
    assert [member["id"] for member in (await sam.view())["members"]] == ["sam"]


async def test_a_features_tab_is_printed_and_its_next_step_can_be_taken(machine, sam):
    await sam.ok("POST", "/table/charter", {"goal": "a dinner"})
    await sam.add("ann", "human")
    printed = await typing(machine, "/table", "1", "/yes")
    assert "Read the charter and take a seat" in printed
    assert [seat["member"] for seat in (await sam.view())["table"]["seats"]] == ["sam"]
