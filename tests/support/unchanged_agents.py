"""Agents that know nothing of Coalition, on a scripted model: `python unchanged_agents.py KIND URL [logfire]`."""

import asyncio
import json
import sys
import time
from pathlib import Path

KIND, URL, *EXTRAS = sys.argv[1:]
RULES = "Be brief."
QUESTION = "Where is it warm?"
MODEL = "gpt-4o"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
CLIENT = {"base_url": f"{URL}/v1", "api_key": "scripted"}


def get_weather(city: str) -> str:
    """Tell the weather."""
    while Path("hang").exists():
        time.sleep(0.05)
    if city == "Atlantis":
        raise LookupError("no such city")
    return f"Snow in {city}"


def _pydantic_agent():
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return Agent(OpenAIChatModel(MODEL, provider=OpenAIProvider(**CLIENT)), instructions=RULES, tools=[get_weather])


def pydantic_ai():
    return _pydantic_agent().run_sync(QUESTION).output


async def pydantic_ai_streamed():
    async with _pydantic_agent().run_stream(QUESTION) as run:
        return await run.get_output()


def _graph():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    return create_agent(ChatOpenAI(model=MODEL, **CLIENT), [get_weather], system_prompt=RULES)


def langgraph():
    return _graph().invoke({"messages": [("user", QUESTION)]})["messages"][-1].content


async def langgraph_async():
    return (await _graph().ainvoke({"messages": [("user", QUESTION)]}))["messages"][-1].content


def _openai_agent():
    from agents import Agent, OpenAIChatCompletionsModel, function_tool, set_tracing_disabled
    from openai import AsyncOpenAI

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(**CLIENT))
    return Agent("weather", instructions=RULES, model=model, tools=[function_tool(get_weather)])


def openai_agents():
    from agents import Runner

    return Runner.run_sync(_openai_agent(), QUESTION).final_output


async def openai_agents_streamed():
    from agents import Runner

    run = Runner.run_streamed(_openai_agent(), QUESTION)
    async for _ in run.stream_events():
        pass
    return run.final_output


def openai():
    from openai import OpenAI

    messages = [{"role": "system", "content": RULES}, {"role": "user", "content": QUESTION}]
    tools = [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}]
    while True:
        answer = (
            OpenAI(**CLIENT).chat.completions.create(model=MODEL, messages=messages, tools=tools).choices[0].message
        )
        if not answer.tool_calls:
            return answer.content
        messages.append(answer)
        for call in answer.tool_calls:
            result = get_weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def openai_responses_streamed():
    from openai import AsyncOpenAI

    items = [{"role": "user", "content": QUESTION}]
    tools = [{"type": "function", "name": "get_weather", "parameters": SCHEMA}]
    while True:
        asked = {"model": MODEL, "instructions": RULES, "input": items, "tools": tools}
        stream = await AsyncOpenAI(**CLIENT).responses.create(**asked, stream=True)
        (item,) = [event.item async for event in stream if event.type == "response.output_item.done"]
        if item.type == "message":
            return item.content[0].text
        result = get_weather(**json.loads(item.arguments))
        items += [item, {"type": "function_call_output", "call_id": item.call_id, "output": result}]


def anthropic_streamed():
    from anthropic import Anthropic

    messages = [{"role": "user", "content": QUESTION}]
    asked = {"model": MODEL, "system": RULES, "tools": [{"name": "get_weather", "input_schema": SCHEMA}]}
    while True:
        with Anthropic(base_url=URL, api_key="scripted").messages.stream(
            **asked, messages=messages, max_tokens=9
        ) as stream:
            (block,) = stream.get_final_message().content
        if block.type == "text":
            return block.text
        result = {"type": "tool_result", "tool_use_id": block.id, "content": get_weather(**block.input)}
        messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]


if "logfire" in EXTRAS:
    import logfire

    logfire.configure(send_to_logfire=False)
    logfire.instrument_pydantic_ai()
    logfire.instrument_openai()

answer = globals()[KIND]()
print(asyncio.run(answer) if asyncio.iscoroutine(answer) else answer)
