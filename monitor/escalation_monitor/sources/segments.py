"""Fetches the parts of an HLS stream, since FFmpeg does not hand its ``ca_file`` on to them."""

import io
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3

from escalation_monitor.errors import AudioError


class Segment(io.RawIOBase):
    """A playlist or a piece of audio. requests opens nothing but HTTP and HTTPS."""

    def __init__(
        self, url: str, options: dict[str, str], *, ca_file: str | None, wait_s: float
    ) -> None:
        address, headers = urlsplit(url), {"Accept-Encoding": "identity"}
        login: Any = None  # As bytes, because requests would send text as Latin-1.
        if address.username:
            login = unquote_to_bytes(address.username), unquote_to_bytes(address.password or "")
        if "end_offset" in options:
            headers["Range"] = f"bytes={options['offset']}-{int(options['end_offset']) - 1}"
        try:
            self._response = requests.get(
                url,
                headers=headers,
                auth=login,
                verify=ca_file or True,
                timeout=wait_s,
                stream=True,
            )
            self._response.raise_for_status()
        except requests.RequestException:
            raise AudioError("a part of the stream cannot be fetched") from None

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        try:
            return self._response.raw.read(size, decode_content=True)
        except urllib3.exceptions.HTTPError:
            raise AudioError("a part of the stream broke off") from None

    def close(self) -> None:
        if hasattr(self, "_response"):
            self._response.close()
