"""Short names for rates that are shown together."""

from collections.abc import Iterable, Sequence

from htlcheck.results import Parameter, Rate


def local_name(record_id: str, study: str) -> str:
    return record_id.removeprefix(f"{study}/")


def sweep_id(rate: Rate) -> str:
    """The id that the points of a grid share."""
    return f"{rate.study}/{rate.sweep}" if rate.parameters else rate.id


def grid_keys(rates: Iterable[Rate]) -> list[str]:
    return list(dict.fromkeys(key for rate in rates for key in rate.parameters))


def values_of(key: str, rates: Iterable[Rate]) -> list[Parameter]:
    return list(dict.fromkeys(r.parameters[key] for r in rates if key in r.parameters))


def varying_keys(rates: Sequence[Rate]) -> list[str]:
    return [key for key in grid_keys(rates) if len(values_of(key, rates)) > 1]


def key_name(key: str, keys: Iterable[str]) -> str:
    """The shortest end of a dotted path that tells it from the other keys."""
    parts = key.split(".")
    others = [f".{other}" for other in keys if other != key]
    ends = (".".join(parts[start:]) for start in reversed(range(len(parts))))
    return next((end for end in ends if not any(o.endswith(f".{end}") for o in others)), key)


def value_text(value: Parameter) -> str:
    return f"{value:.6g}".replace("-", "−") if isinstance(value, float) else str(value)


def point_name(rate: Rate, keys: Iterable[str]) -> str:
    """Such as "step = 0.5, momentum". A value that is a word speaks for itself."""
    values = {key: rate.parameters[key] for key in keys if key in rate.parameters}
    return ", ".join(
        value
        if isinstance(value, str) and value[:1].isalpha()
        else f"{key_name(key, rate.parameters)} = {value_text(value)}"
        for key, value in values.items()
    )


def rate_names(rates: Sequence[Rate]) -> list[str]:
    """What tells each rate from the others."""
    studies, sweeps = {rate.study for rate in rates}, set(map(sweep_id, rates))
    keys = varying_keys(rates) if len(sweeps) == 1 < len(rates) else grid_keys(rates)
    names = []
    for rate in rates:
        sweep = local_name(sweep_id(rate), rate.study) if len(studies) == 1 else sweep_id(rate)
        point = point_name(rate, keys)
        names.append(
            point if point and len(sweeps) == 1 else ", ".join(filter(None, (sweep, point)))
        )
    return names if len(set(names)) == len(names) else [rate.id for rate in rates]
