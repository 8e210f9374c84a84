"""A server on the official Python SDK. Usage: server.py stdio|http|json|sse"""

import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Elicit, ElicitationResult, MCPServer, Resolve
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field
from starlette.applications import Starlette

READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer("interop-python", version="0.1.0")


class Name(BaseModel):
    name: str


def name_question() -> Elicit[Name]:
    return Elicit("Your name?", Name)


@server.tool(annotations=READ_ONLY)
def repeat(text: Annotated[str, Field(description="Any text.")]) -> str:
    """Returns the given text unchanged, to show that it survives the transport."""
    return text


@server.tool(annotations=READ_ONLY)
def ask_name(answer: Annotated[ElicitationResult[Name], Resolve(name_question)]) -> str:
    """Asks the user for a name, and returns whether they agreed to give one."""
    return answer.action


@server.resource("interop://motto")
def motto() -> str:
    """A fixed line of text."""
    return "Measure twice."


@server.prompt()
def greet() -> str:
    """Asks the model for a greeting."""
    return "Say hello."


def listen(app: Starlette) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def main() -> None:
    match sys.argv[1:]:
        case ["stdio"]:
            server.run()
        case ["http"]:
            listen(server.streamable_http_app())
        case ["json"]:
            listen(server.streamable_http_app(json_response=True))
        case ["sse"]:
            listen(server.sse_app(sse_path="/mcp"))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
