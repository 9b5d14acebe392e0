"""The variables that send programs to the gateway."""

from schemas.places import Place

_USUAL = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
# These outrank a proxy that a package manager's own file names, which the run could not reach.
_INSTALLERS = (
    *("npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
    *("PIP_PROXY", "CARGO_HTTP_PROXY"),
)


def for_proxy(proxy: Place, given: dict[str, str], *, installs: bool, goes_out: bool) -> dict[str, str]:
    """To set over `given`. `goes_out` says whether anything beyond this machine is granted."""
    url = f"http://{proxy}"
    # A test's own servers are on loopback. A registry there is asked for by name, like any other.
    env = {"NO_PROXY": "" if installs else "localhost,127.0.0.1,::1,0.0.0.0"} | dict.fromkeys(_USUAL, url)
    env |= {name.lower(): value for name, value in env.items()}
    java = [given.get("JAVA_TOOL_OPTIONS", ""), "-Daether.connector.http.useSystemProperties=true"]
    for scheme in ("http", "https"):
        java += [f"-D{scheme}.proxyHost={proxy.host}", f"-D{scheme}.proxyPort={proxy.port}"]
    if installs:
        env |= dict.fromkeys(_INSTALLERS, url) | {"ELECTRON_GET_USE_PROXY": "1"}
        java.append("-Dhttp.nonProxyHosts=")
    if installs or goes_out:
        env |= {"NODE_USE_ENV_PROXY": "1", "JAVA_TOOL_OPTIONS": " ".join(java).strip()}
    return env
