"""The MCP endpoint over standard input and output.

A client does not wait long for a server to start. So the bridge passes JSON-RPC on as it is, with the standard library
alone, and answers the handshake before it has even found the host. Its HTTP is `http.client` too: to import httpx
and make a client takes 0.12 s against 0.01 s, and some clients start a bridge anew for each call.
"""
