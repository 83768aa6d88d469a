"""Who may make a call: Grants, Rules, read rules, and requests to the person."""
