"""Downloads one file, tries again if it is cut off, and says what went wrong."""

import os
import time
from pathlib import Path

import pooch
import requests
from urllib3.exceptions import MaxRetryError

from evalkit.support.errors import InputError

_TIMEOUT = (5, 60)  # seconds to connect, and between two packets
_PAUSES = (0.0, 1.0, 4.0)  # seconds before each attempt
_PROXY_WANTS_LOGIN = 407
_BUSY = (502, 503, 504)
_CUT_OFF = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


class DownloadFailed(Exception):
    """The message says which address, and why."""


def download(url: str, target: Path, sha256: str | None) -> None:
    """The file appears only if it is whole."""
    if mirror := os.environ.get("EVALKIT_MIRROR"):
        url = f"{mirror.rstrip('/')}/{url.partition('://')[2]}"
    pooch.get_logger().setLevel("WARNING")
    for attempt, pause in enumerate(_PAUSES, 1):
        time.sleep(pause)
        is_last = attempt == len(_PAUSES)
        try:
            pooch.retrieve(url, sha256, target.name, target.parent, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT))
            return
        except requests.RequestException as error:
            if is_last or not (_was_cut_off(error) or _status(error) in _BUSY):
                raise DownloadFailed(f"{url} {_cause(error)}") from None
        except ValueError:  # from a server that gives no length, only the checksum shows that the end is missing
            if is_last:
                raise InputError(
                    f"{url} does not have the checksum that the catalogue knows. Try again later."
                ) from None


def _status(error: requests.RequestException) -> int | None:
    return None if error.response is None else error.response.status_code


def _was_cut_off(error: requests.RequestException) -> bool:
    """urllib3 gives a `MaxRetryError` where no connection was made at all."""
    return isinstance(error, _CUT_OFF) and not any(isinstance(cause, MaxRetryError) for cause in error.args)


def _cause(error: requests.RequestException) -> str:
    """Without the library's own message, which may hold a proxy's password."""
    if isinstance(error, requests.exceptions.ProxyError) or _status(error) == _PROXY_WANTS_LOGIN:
        return "failed at the proxy; check HTTPS_PROXY, HTTP_PROXY and the system's proxy settings"
    if _was_cut_off(error):
        return f"was cut off, in {len(_PAUSES)} attempts"
    if isinstance(error, requests.exceptions.SSLError):
        return "gave a TLS error; if your network has its own certificate, name that file in REQUESTS_CA_BUNDLE"
    return f"answered {_status(error)}" if _status(error) else "cannot be reached"
