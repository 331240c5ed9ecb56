"""Agents of a developer's own, on scripted models: `python traced_agents.py FRAMEWORK export|processor`."""

import sys
import time
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def get_weather(city: str) -> str:
    """The weather. In a folder with a file called hang, it hangs."""
    while Path("hang").exists():
        time.sleep(0.05)
    if city == "Atlantis":
        raise LookupError("no such city")
    return f"Snow in {city}"


def with_pydantic_ai():
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    cities = iter(["Oslo", "Atlantis"])
    Agent.instrument_all()
    model = FunctionModel(lambda *_: ModelResponse(parts=[ToolCallPart("get_weather", {"city": next(cities)})]))
    Agent(model, tools=[get_weather]).run_sync("Where is it warm?")


def with_langchain():
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import tool
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
    usage = {"input_tokens": 50, "output_tokens": 5, "total_tokens": 55}
    model = GenericFakeChatModel(messages=(AIMessage(city, usage_metadata=usage) for city in ("Oslo", "Atlantis")))

    def turn(question):
        while True:
            tool(get_weather).invoke({"city": model.invoke(question).content})

    RunnableLambda(turn).invoke("Where is it warm?")


if __name__ == "__main__":
    if sys.argv[2] == "export":
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    else:
        from coalition_tui.client import trace_calls

        trace_calls(agent="weather")
    {"pydantic-ai": with_pydantic_ai, "langchain": with_langchain}[sys.argv[1]]()
