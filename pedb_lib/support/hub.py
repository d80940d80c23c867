"""Requests to Hugging Face, through its own client, which knows the user's token and mirror."""

from http import HTTPStatus
from pathlib import Path

from pedb_lib.support.packages import is_transformers_4

RETRIES = 4  # after "too many requests", with growing pauses
_REFUSALS = ("401 Client Error", "403 Client Error", "401 Unauthorized", "403 Forbidden", "gated repo")


def hub_file(
    name: str,
    file: str,
    revision: str | None,
    *,
    cache_only: bool = False,
    repo_type: str | None = None,
    local_dir: Path | None = None,
) -> Path:
    """Return the path of one file of the repository `name`, downloading it unless `cache_only` is set.

    The repository is a model's unless `repo_type` says otherwise. The file goes into `local_dir` if that is given,
    and otherwise into the client's cache.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if cache_only:  # told to use local files only, the client would still make a request for its own statistics
        cached = try_to_load_from_cache(name, file, revision=revision, repo_type=repo_type)
        if not isinstance(cached, str):
            raise FileNotFoundError(f"its {file} is not in the cache")
        return Path(cached)
    if is_transformers_4():
        _retry_when_busy()
    return Path(hf_hub_download(name, file, revision=revision, repo_type=repo_type, local_dir=local_dir))


def _retry_when_busy() -> None:
    """Have the client ask again after "too many requests". The one that transformers 5 uses does so by itself."""
    from huggingface_hub import constants, get_session
    from urllib3 import Retry

    retry = Retry(RETRIES, connect=0, read=False, status_forcelist=[429], backoff_factor=1, raise_on_status=False)
    get_session().get_adapter(constants.ENDPOINT).max_retries = retry  # type: ignore[attr-defined]


def is_absent(name: str, file: str, revision: str, *, cache_only: bool) -> bool:
    """Say whether the repository is known to lack the file. A download that fails for another reason shows nothing."""
    from huggingface_hub import try_to_load_from_cache

    try:
        hub_file(name, file, revision, cache_only=cache_only)
    except OSError as error:
        response = getattr(error.__cause__, "response", None)  # a mirror's plain 404, which the cache does not note
        is_noted = try_to_load_from_cache(name, file, revision=revision) is not None
        return is_noted or (response is not None and response.status_code == HTTPStatus.NOT_FOUND)
    return False


def explain(error: Exception) -> str:
    """Return one line that tells a user why a download failed."""
    text = str(error).strip()
    if any(sign in text for sign in _REFUSALS):
        return "it is gated, private or misspelt. Accept its terms on its page, and log in with `hf auth login`."
    return text.splitlines()[0] if text else type(error).__name__
