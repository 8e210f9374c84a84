"""The official Python SDK as a guarded server and its own authorization server. Usage: oauth_server.py

The SDK serves the metadata and every OAuth endpoint, and checks PKCE, redirect URIs and tokens.
This file only stores things, and approves each request at once.
"""

import secrets
import socket
import time

import uvicorn
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from mcp_types import ToolAnnotations

SCOPES = ["motto:read"]


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    def __init__(self) -> None:
        self.clients: dict[str, Client] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access_tokens: dict[str, AccessToken] = {}
        self.refresh_tokens: dict[str, RefreshToken] = {}

    async def get_client(self, client_id: str) -> Client | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: Client) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        code = secrets.token_urlsafe()
        self.codes[code] = AuthorizationCode(
            code=code,
            scopes=params.scopes or [],
            expires_at=time.time() + 60,
            client_id=client.client_id,
            code_challenge=params.code_challenge,
            redirect_uri=params.redirect_uri,
            redirect_uri_provided_explicitly=params.redirect_uri_provided_explicitly,
            resource=params.resource,
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(
        self, client: Client, authorization_code: str
    ) -> AuthorizationCode | None:
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(
        self, client: Client, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        # Expired at birth, so that the first use of a login must refresh it.
        return self.issue(authorization_code, life=0)

    async def load_refresh_token(self, client: Client, refresh_token: str) -> RefreshToken | None:
        return self.refresh_tokens.get(refresh_token)

    async def exchange_refresh_token(
        self, client: Client, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return self.issue(self.refresh_tokens.pop(refresh_token.token), life=3600)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access_tokens.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self.access_tokens.pop(token.token, None)
        self.refresh_tokens.pop(token.token, None)

    def issue(self, grant: AuthorizationCode | RefreshToken, life: int) -> OAuthToken:
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        terms = grant.model_dump(include={"client_id", "scopes", "resource"})
        expiry = int(time.time()) + life - 1
        self.access_tokens[access] = AccessToken(token=access, expires_at=expiry, **terms)
        self.refresh_tokens[refresh] = RefreshToken(token=refresh, **terms)
        return OAuthToken(access_token=access, expires_in=life, refresh_token=refresh)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    settings = AuthSettings.model_validate(
        {
            "issuer_url": origin,
            "resource_server_url": f"{origin}/mcp",
            "required_scopes": SCOPES,
            "validate_token_resource": True,
            "client_registration_options": ClientRegistrationOptions(
                enabled=True, valid_scopes=SCOPES
            ),
            "revocation_options": RevocationOptions(enabled=True),
        }
    )
    server = MCPServer(
        "interop-oauth", version="0.1.0", auth=settings, auth_server_provider=Provider()
    )

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def get_motto() -> str:
        """Returns a fixed line of text to a caller who has signed in."""
        return "Measure twice."

    print(f"{origin}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning")).run(
        [listener]
    )


if __name__ == "__main__":
    main()
