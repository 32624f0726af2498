"""The port: who may come in (access), what is served (server), each client (session)."""
