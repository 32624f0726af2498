"""Links that let a phone answer one alert, and do nothing else, without a token."""

import base64
import hmac
import time

from escalation_monitor.errors import EscalationError

VALID_S = 12 * 3_600
SIGNATURE_BYTES = 16


class LinkError(EscalationError):
    """A link is not one of ours, or is too old."""


class Links:
    """A key holds its alert, its contact and its expiry, signed. Nothing is stored for it."""

    def __init__(self, secret: bytes, public_url: str = "") -> None:
        self._secret, self.public_url = secret, public_url

    def key(self, alert_id: str, contact: str) -> str:
        return self._sign(f"{int(time.time()) + VALID_S}\n{contact}\n{alert_id}".encode())

    def url(self, key: str) -> str:
        """The key is in the fragment, which neither a proxy's log nor a chat's preview sees."""
        return f"{self.public_url}/alert#{key}"

    def acknowledge_url(self) -> str:
        """Takes a POST with the key as its bearer token."""
        return f"{self.public_url}/alert.json?do=acknowledge"

    def open(self, key: str) -> tuple[str, str]:
        """The id of the key's alert, and the name of the contact that it was sent to."""
        try:
            signed = base64.b32decode(key.upper() + "=" * (-len(key) % 8))
        except ValueError:
            signed = b""
        claim = signed[:-SIGNATURE_BYTES]
        if not hmac.compare_digest(self._sign(claim).encode(), key.encode(errors="replace")):
            raise LinkError("This link is not valid. Check that all of it was copied.")
        expires, contact, alert_id = claim.decode().split("\n", 2)
        if time.time() > int(expires):
            raise LinkError("This link has expired. Answer the alert on the dashboard.")
        return alert_id, contact

    def _sign(self, claim: bytes) -> str:
        signature = hmac.digest(self._secret, claim, "sha256")[:SIGNATURE_BYTES]
        # Only letters and digits: chat apps take "_" for italics, and a last "-" for punctuation.
        return base64.b32encode(claim + signature).decode().rstrip("=").lower()
