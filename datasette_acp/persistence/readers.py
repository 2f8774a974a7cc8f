"""An allow block stored as salted digests, so that a table's definition names no actor."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

type AllowBlock = Mapping[str, Any] | bool | None


def hash_readers(salt: str, allow: AllowBlock, saver_id: Any) -> tuple[str, ...]:
    """One digest for `saver_id`, and one for each key and value of `allow`."""
    terms: list[tuple[Any, ...]] = [] if saver_id is None else [("id", saver_id)]
    for key, values in allow.items() if isinstance(allow, Mapping) else ():
        terms += [(key,)] if values == "*" else _list_terms(key, values)
    return tuple(sorted({_hash_term(salt, term) for term in terms}))


def is_reader(salt: str, digests: Sequence[str], actor: Mapping[str, Any] | None) -> bool:
    """Datasette's actor_matches_allow(), on digests."""
    return any(
        _hash_term(salt, term) in digests
        for key, values in (actor or {}).items()
        for term in ((key,), *_list_terms(key, values))
    )


def _list_terms(key: str, values: Any) -> Iterator[tuple[str, Any]]:
    value_list = values if isinstance(values, list) else [values]
    return ((key, value) for value in value_list if value is not None)


def _hash_term(salt: str, term: tuple[Any, ...]) -> str:
    return hashlib.sha256(json.dumps([salt, *term], default=repr).encode()).hexdigest()[:24]
