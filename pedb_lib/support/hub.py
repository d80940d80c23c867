"""Requests to Hugging Face, through its own client, which knows the user's token and mirror."""

from pathlib import Path
from typing import Any

RETRIES = 4  # after "too many requests", with growing pauses


def hub_file(name: str, file: str, revision: str | None, *, cache_only: bool = False, **options: Any) -> Path:
    from huggingface_hub import constants, get_session, hf_hub_download
    from urllib3 import Retry

    # On the client's own session, so that the downloads that transformers makes later are as patient.
    retry = Retry(RETRIES, connect=0, read=False, status_forcelist=[429], backoff_factor=1, raise_on_status=False)
    get_session().get_adapter(constants.ENDPOINT).max_retries = retry  # type: ignore[attr-defined]
    return Path(hf_hub_download(name, file, revision=revision, local_files_only=cache_only, **options))


def explain(error: Exception) -> str:
    text = str(error).strip()
    if any(sign in text for sign in ("401 Client Error", "403 Client Error", "gated repo")):
        return "it is gated, private or misspelt. Accept its terms on its page, and log in with `hf auth login`."
    return text.splitlines()[0] if text else type(error).__name__
