"""One agent for each framework. Each runs a prompt with the given tools, and returns the files that a team would keep.

A framework is imported only when it is recorded, so it alone needs to be installed.
"""

import asyncio
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

Tools = list[Callable[..., Any]]
Files = dict[str, str]
# The scripted model takes any name and any key.
MODEL, KEY = "gpt-4o", "unused"


def document(value: Any) -> str:
    return json.dumps(value, indent=2, default=str) + "\n"


def as_fields(value: Any) -> Any:
    """For objects that have no JSON form of their own."""
    fields = getattr(value, "__dict__", None)
    return (
        str(value) if isinstance(value, Exception) or not fields else {k: v for k, v in fields.items() if k[0] != "_"}
    )


def lines(values: Iterable[Any]) -> str:
    return "".join(json.dumps(value, default=str) + "\n" for value in values)


def ag2(url: str, prompt: str, tools: Tools) -> Files:
    from ag2 import Agent, tool
    from ag2.config import OpenAIConfig

    async def run() -> Files:
        config = OpenAIConfig(model=MODEL, base_url=url, api_key=KEY)
        reply = await Agent("buyer", config=config, tools=[tool(function) for function in tools]).ask(prompt)
        events = await reply.history.get_events()
        return {"events.json": json.dumps([event.to_dict() for event in events], default=as_fields, indent=2) + "\n"}

    return asyncio.run(run())


def agent_framework(url: str, prompt: str, tools: Tools) -> Files:
    from agent_framework import Agent
    from agent_framework.openai import OpenAIChatCompletionClient

    async def run() -> Files:
        agent = Agent(client=OpenAIChatCompletionClient(model=MODEL, base_url=url, api_key=KEY), tools=tools)
        session = agent.create_session()
        await agent.run(prompt, session=session)
        return {"session.json": document(session.to_dict())}

    return asyncio.run(run())


def agno(url: str, prompt: str, tools: Tools) -> Files:
    from agno.agent import Agent
    from agno.models.openai import OpenAIChat

    agent = Agent(model=OpenAIChat(id=MODEL, base_url=url, api_key=KEY), tools=tools, telemetry=False)
    return {"run.json": document(agent.run(prompt).to_dict())}


def autogen(url: str, prompt: str, tools: Tools) -> Files:
    from autogen_agentchat.agents import AssistantAgent
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    async def run() -> Files:
        model = OpenAIChatCompletionClient(model=MODEL, base_url=url, api_key=KEY)
        agent = AssistantAgent("buyer", model, tools=tools, max_tool_iterations=9, system_message="Buy parts.")
        result = await agent.run(task=prompt)
        await model.close()
        return {
            "events.jsonl": lines(message.dump() for message in result.messages),
            "state.json": document(await agent.save_state()),
        }

    return asyncio.run(run())


def chatlas(url: str, prompt: str, tools: Tools) -> Files:
    from chatlas import ChatOpenAICompletions

    chat = ChatOpenAICompletions(model=MODEL, base_url=url, api_key=KEY)
    for tool in tools:
        chat.register_tool(tool)
    chat.chat(prompt, echo="none", stream=False)
    return {"turns.json": document([turn.model_dump(mode="json") for turn in chat.get_turns()])}


def haystack(url: str, prompt: str, tools: Tools) -> Files:
    from haystack.components.agents import Agent
    from haystack.components.generators.chat import OpenAIChatGenerator
    from haystack.dataclasses import ChatMessage
    from haystack.tools import create_tool_from_function
    from haystack.utils import Secret

    model = OpenAIChatGenerator(api_key=Secret.from_token(KEY), model=MODEL, api_base_url=url)
    agent = Agent(chat_generator=model, tools=[create_tool_from_function(tool) for tool in tools])
    agent.warm_up()
    messages = agent.run(messages=[ChatMessage.from_user(prompt)])["messages"]
    return {"messages.json": document([message.to_dict() for message in messages])}


def llama_index(url: str, prompt: str, tools: Tools) -> Files:
    from llama_index.core.agent.workflow import FunctionAgent, ToolCall, ToolCallResult
    from llama_index.core.memory import ChatMemoryBuffer
    from llama_index.llms.openai import OpenAI

    async def run() -> Files:
        agent = FunctionAgent(tools=tools, llm=OpenAI(model=MODEL, api_base=url, api_key=KEY), streaming=False)
        memory = ChatMemoryBuffer.from_defaults(token_limit=10_000, tokenizer_fn=str.split)
        handler = agent.run(prompt, memory=memory)
        events = [event async for event in handler.stream_events() if isinstance(event, ToolCall | ToolCallResult)]
        await handler
        return {
            "events.jsonl": lines(event.model_dump() for event in events),
            "memory.json": document([message.model_dump(mode="json") for message in memory.get_all()]),
        }

    return asyncio.run(run())


def llm(url: str, prompt: str, tools: Tools) -> Files:
    from click.testing import CliRunner
    from llm.cli import cli
    from llm.default_plugins.openai_models import Chat
    from llm.migrations import migrate
    from sqlite_utils import Database

    with tempfile.TemporaryDirectory() as folder:
        os.environ["LLM_USER_PATH"] = folder
        log = Database(f"{folder}/logs.db")
        migrate(log)
        chain = Chat(MODEL, api_base=url, supports_tools=True).chain(prompt, tools=tools, stream=False, key=KEY)
        chain.text()
        chain.log_to_db(log)
        return {"logs.json": CliRunner().invoke(cli, ["logs", "-n", "0", "--json"], catch_exceptions=False).output}


def mirascope(url: str, prompt: str, tools: Tools) -> Files:
    from mirascope import llm

    llm.register_provider("openai", api_key=KEY, base_url=url)
    response = llm.Model(f"openai/{MODEL}:completions").call(prompt, tools=[llm.tool(function) for function in tools])
    while response.tool_calls:
        response = response.resume(response.execute_tools())
    return {"messages.json": json.dumps(response.messages, default=as_fields, indent=2) + "\n"}


def smolagents(url: str, prompt: str, tools: Tools) -> Files:
    from smolagents import OpenAIServerModel, ToolCallingAgent, tool

    model = OpenAIServerModel(MODEL, api_base=url, api_key=KEY)
    agent = ToolCallingAgent([tool(function) for function in tools], model, verbosity_level=-1)
    agent.run(prompt)
    return {"steps.json": document(agent.memory.get_succinct_steps())}


def strands(url: str, prompt: str, tools: Tools) -> Files:
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    model = OpenAIModel(client_args={"base_url": url, "api_key": KEY}, model_id=MODEL)
    agent = Agent(model=model, tools=[tool(function) for function in tools], callback_handler=None)
    agent(prompt)
    return {"messages.json": document(agent.messages)}


AGENTS = {
    agent.__name__.replace("_", "-"): agent
    for agent in [
        ag2,
        agent_framework,
        agno,
        autogen,
        chatlas,
        haystack,
        llama_index,
        llm,
        mirascope,
        smolagents,
        strands,
    ]
}
