"""Requests to Hugging Face, through its own client, which knows the user's token and mirror."""

from pathlib import Path

RETRIES = 4  # after "too many requests", with growing pauses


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
    from huggingface_hub import constants, get_session, hf_hub_download
    from urllib3 import Retry

    # On the client's own session, so that the downloads that transformers makes later are as patient.
    retry = Retry(RETRIES, connect=0, read=False, status_forcelist=[429], backoff_factor=1, raise_on_status=False)
    get_session().get_adapter(constants.ENDPOINT).max_retries = retry  # type: ignore[attr-defined]
    path = hf_hub_download(
        name, file, revision=revision, local_files_only=cache_only, repo_type=repo_type, local_dir=local_dir
    )
    return Path(path)


def explain(error: Exception) -> str:
    """Return one line that tells a user why a download failed."""
    text = str(error).strip()
    if any(sign in text for sign in ("401 Client Error", "403 Client Error", "gated repo")):
        return "it is gated, private or misspelt. Accept its terms on its page, and log in with `hf auth login`."
    return text.splitlines()[0] if text else type(error).__name__
