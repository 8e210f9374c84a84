// A server on the official TypeScript SDK. Usage: server.js stdio|http|sessions|sse

import { randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

import {
  localhostOriginValidation,
  NodeStreamableHTTPServerTransport,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  inputRequired,
  inputResponse,
  McpServer,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { SSEServerTransport } from "@modelcontextprotocol/server-legacy/sse";
import { z } from "zod";

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

const annotations = { readOnlyHint: true };

function text(value: string) {
  return { content: [{ type: "text" as const, text: value }] };
}

function build(): McpServer {
  const server = new McpServer({ name: "interop-typescript", version: "0.1.0" });
  server.registerTool(
    "repeat",
    {
      description: "Returns the given text unchanged, to show that it survives the transport.",
      inputSchema: z.object({ text: z.string().describe("Any text.") }),
      annotations,
    },
    (input) => text(input.text),
  );
  server.registerTool(
    "ask_name",
    {
      description: "Asks the user for a name, and returns whether they agreed to give one.",
      annotations,
    },
    (context) => {
      const answer = inputResponse(context.mcpReq.inputResponses, "name");
      if (answer.kind === "elicit") return text(answer.action);
      const requestedSchema = z.object({ name: z.string() });
      const name = inputRequired.elicit({ message: "Your name?", requestedSchema });
      return inputRequired({ inputRequests: { name } });
    },
  );
  server.registerResource(
    "motto",
    "interop://motto",
    { description: "A fixed line of text." },
    (uri) => ({ contents: [{ uri: uri.href, text: "Measure twice." }] }),
  );
  server.registerPrompt("greet", { description: "Asks the model for a greeting." }, () => ({
    messages: [{ role: "user", content: { type: "text", text: "Say hello." } }],
  }));
  return server;
}

/** The handshake era's Streamable HTTP, with a server for each session. */
function sessions(): Handler {
  const open = new Map<string, NodeStreamableHTTPServerTransport>();
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (typeof id === "string") {
      const transport = open.get(id);
      if (transport) await transport.handleRequest(request, response);
      else response.writeHead(404).end();
      return;
    }
    const transport: NodeStreamableHTTPServerTransport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (session) => void open.set(session, transport),
      onsessionclosed: (session) => void open.delete(session),
    });
    await build().connect(transport);
    await transport.handleRequest(request, response);
  };
}

function legacySse(): Handler {
  const open = new Map<string, SSEServerTransport>();
  return async (request, response) => {
    if (request.method === "GET") {
      const transport = new SSEServerTransport("/messages", response);
      open.set(transport.sessionId, transport);
      response.on("close", () => open.delete(transport.sessionId));
      await build().connect(transport);
      return;
    }
    const query = new URLSearchParams(request.url?.split("?")[1]);
    const transport = open.get(query.get("sessionId") ?? "");
    // The SDK answers a malformed message itself, and then throws.
    if (transport) await transport.handlePostMessage(request, response).catch(console.error);
    else response.writeHead(404).end();
  };
}

function listen(handler: Handler): void {
  const isAllowed = localhostOriginValidation();
  const http = createServer((request, response) => {
    if (isAllowed(request, response)) void handler(request, response);
  });
  http.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`);
  });
}

switch (process.argv[2]) {
  case "stdio":
    serveStdio(build);
    break;
  case "http":
    listen(toNodeHandler(createMcpHandler(build)));
    break;
  case "sessions":
    listen(sessions());
    break;
  case "sse":
    listen(legacySse());
    break;
  default:
    throw new Error("usage: server.js stdio|http|sessions|sse");
}
