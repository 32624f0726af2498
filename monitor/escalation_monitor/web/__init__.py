"""HTTP and the websocket: who may come in (access), what is served (web), each client (session)."""
