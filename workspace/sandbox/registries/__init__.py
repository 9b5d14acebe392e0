"""Which registries a project uses, and the user's logins to them. No host is named here: all are learnt."""
