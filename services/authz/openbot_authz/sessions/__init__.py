"""Browser sessions, opened with a token or through OpenID Connect."""
