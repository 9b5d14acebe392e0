"""Runners whose tests are not read by name. Each gets a module of its own when they are."""

from workspace.runners.runner import Runner


class Others(Runner):
    skip_lines = (
        r"^\s*(\d+) skip$",  # bun
        # rspec, jasmine, minitest
        r"^\d+ (?:examples?|specs?|runs|tests?), .*?(\d+) (?:pending|skips|skipped)",
        r"^(?:\[\w+\] )?Tests(?: run)?: \d+, .*Skipped: (\d+)(?:, \w+: \d+)*\.?$",  # maven, phpunit
        r"^\w+! +- Failed: .*Skipped: +(\d+)",  # dotnet
    )
