"""How a report writes numbers and lists, and short names for rates that are shown together."""

from collections.abc import Callable, Iterable, Sequence

from htlcheck.results import Parameter, Rate, Span, key_name, statistic_name

BLANK = "–"
SIDE_NAMES = {"upper": "upper bound", "lower": "lower bound", "both": "exact order"}


def number(value: float | None, digits: int = 3) -> str:
    return BLANK if value is None else f"{value:.{digits}f}".replace("-", "−")


def significant(value: float | None) -> str:
    return BLANK if value is None else f"{value:.3g}".replace("-", "−")


def interval(pair: Span | None, written: Callable[[float], str] = number) -> str:
    return BLANK if pair is None else f"[{written(pair[0])}, {written(pair[1])}]"


def percent(share: float | None) -> str:
    return BLANK if share is None else f"{share:.0%}"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def statistics(rates: Iterable[Rate]) -> str:
    """Such as "means", or "medians and 0.9 quantiles"."""
    return listed(dict.fromkeys(f"{statistic_name(rate.quantile)}s" for rate in rates))


def sweep_id(rate: Rate) -> str:
    """The id that the points of a grid share."""
    return f"{rate.study}/{rate.sweep}" if rate.parameters else rate.id


def grouped(rates: Iterable[Rate], key: Callable[[Rate], str]) -> dict[str, list[Rate]]:
    groups: dict[str, list[Rate]] = {}
    for rate in rates:
        groups.setdefault(key(rate), []).append(rate)
    return groups


def grids(rates: Iterable[Rate]) -> dict[str, list[Rate]]:
    return grouped((rate for rate in rates if rate.parameters), sweep_id)


def grid_keys(rates: Iterable[Rate]) -> list[str]:
    return list(dict.fromkeys(key for rate in rates for key in rate.parameters))


def values_of(key: str, rates: Iterable[Rate]) -> list[Parameter]:
    return list(dict.fromkeys(r.parameters[key] for r in rates if key in r.parameters))


def varying_keys(rates: Sequence[Rate]) -> list[str]:
    return [key for key in grid_keys(rates) if len({r.parameters.get(key) for r in rates}) > 1]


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


def rate_title(rate: Rate) -> str:
    return ", ".join(filter(None, (sweep_id(rate), point_name(rate, rate.parameters))))


def rate_names(rates: Sequence[Rate]) -> list[str]:
    """What tells each rate from the others."""
    if len(rates) > 1 and len(set(map(sweep_id, rates))) == 1:
        keys = varying_keys(rates)
        names = [point_name(rate, keys) for rate in rates]
    else:
        study = f"{rates[0].study}/" if len({rate.study for rate in rates}) == 1 else ""
        names = [rate_title(rate).removeprefix(study) for rate in rates]
    return names if len(set(names)) == len(names) else [rate.id for rate in rates]
