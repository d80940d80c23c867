"""The key of a result, which is a digest of what was asked. No torch.

A result's *identity* is a JSON object with everything that changes it: the run's settings, fingerprints of the model
and the data, the benchmark's options, and the versions of the code. The key leaves the versions out, so a result stays
in its place when the code changes. Its record has the whole identity, and by that it is known to be stale.
"""

from pedb_lib.support.files import digest
from pedb_lib.support.versions import VERSIONS

Identity = dict[str, object]

LOADED_IN = "loaded_in"  # the coarser float type of a model that is too large for this machine's GPU
PARTS = ("run", "benchmark", "training", "start_from")  # the identities that one may have inside it
# By their exact names, since a user's setting may be called "prompt_version".
VERSION_NAMES = {"version", *(f"{name}_version" for name in (*VERSIONS, "method", "objective", "code", "words"))}


def key_of(identity: Identity) -> str:
    """The name of the folder that holds the result, whichever version of the code made it."""
    return digest(_asked(identity))


def _asked(identity: Identity) -> Identity:
    asked: Identity = {}
    for name, value in identity.items():
        if name in PARTS and isinstance(value, dict):
            asked[name] = _asked(value)
        elif name not in VERSION_NAMES and name != LOADED_IN:
            asked[name] = value
    return asked


def versions_of(identity: Identity) -> dict[str, object]:
    """The versions in an identity and its parts, by names such as "cda_version" and "benchmark version"."""
    versions = {}
    for name, value in identity.items():
        if name in VERSION_NAMES:
            versions[name] = value
        elif name in PARTS and isinstance(value, dict):
            prefix = "" if name == "run" else f"{name} "
            versions |= {prefix + inner: version for inner, version in versions_of(value).items()}
    return versions


def part_of(identity: Identity, name: str) -> Identity:
    """An identity inside another, such as a score's "run". It is empty if there is none."""
    part = identity.get(name)
    return part if isinstance(part, dict) else {}
