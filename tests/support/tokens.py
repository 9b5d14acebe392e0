"""Made-up tokens, joined at run time so that no scanner takes this file for a leak."""

import random
import string


def noise(size, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(size).choices(letters, k=size))


TOKENS = {
    "anthropic": "-".join(["sk", "ant", "api03", noise(40), noise(54)]),
    "openai": "-".join(["sk", "proj", noise(48)]),
    "github": "_".join(["ghp", noise(36)]),
    "github-fine": "_".join(["github", "pat", noise(22), noise(59)]),
    "aws": "AK" + "IA" + noise(16, string.ascii_uppercase + "234567"),
    "slack": "-".join(["xox" + "b", "1234567890", "987654321", noise(24)]),
    "stripe": "_".join(["sk", "live", noise(60)]),
    "sendgrid": ".".join(["SG", noise(22), noise(43)]),
    "npm": "_".join(["npm", noise(36)]),
    "twilio": "S" + "K" + noise(32, "0123456789abcdef"),
    "google": "AI" + "za" + noise(35),
    "jwt": ".".join(["ey" + "J" + noise(30), "ey" + "J" + noise(50), noise(43)]),
    "pem": "\n".join(
        ["-----BEGIN RSA PRIVATE" + " KEY-----", noise(64), noise(30), "-----END RSA PRIVATE KEY-----"]
    ),
}
