"""The names of units and of months."""

from typing import NamedTuple

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800


class Unit(NamedTuple):
    # What is measured; empty for a bare number.
    kind: str = ""
    # In the kind's base unit.
    size: float = 1


_SIZES: dict[str, dict[str, float]] = {
    "time": {
        "ms millisecond": 0.001,
        "second sec sekunde sekunden seconde segundo secondi 秒": 1,
        "minute min minuten minuto minuti 分钟": MINUTE,
        "hour hr h stunde stunden heure hora uur 小时 時間": HOUR,
        "day night tage tagen jour día dia giorno giorni dag dagen 天 日間 日": DAY,
        "week wk woche wochen semaine semana settimana settimane weken 週間 周": WEEK,
        "fortnight": 2 * WEEK,
    },
    "months": {
        "month mo monat monate monaten mois mes meses mês mese mesi maand maanden 个月 か月 ヶ月": 1,
        "year yr jahr jahre jahren ans année año ano anno anni jaar 年": 12,
        "decade": 120,
    },
    "mass": {"mg milligram": 0.001, "g gram": 1, "kg kilo kilogram": 1000, "tonne": 10**6},
    "weight": {"oz ounce": 1, "lb": 16},
    "length": {
        "mm millimetre millimeter": 0.001, "cm centimetre centimeter": 0.01,
        "metre meter": 1, "km kilometre kilometer": 1000,
    },
    "distance": {"inch inches": 1, "ft foot feet": 12, "yard": 36, "mile": 63360},
    "volume": {"ml millilitre milliliter": 1, "litre liter": 1000},
    "bytes": {
        "byte": 1, "kb kilobyte": 10**3, "mb megabyte": 10**6, "gb gigabyte": 10**9, "tb terabyte": 10**12,
        "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40,
    },
    "%": {"% ％ percent prozent": 1},
    "$": {"$ dollar usd": 1, "cent ¢": 0.01},
    "€": {"€ euro eur": 1},
    "£": {"£ gbp": 1, "pence": 0.01},
    "¥": {"¥ yen 円 元": 1},
    "₹": {"₹ rupee inr": 1},
}  # fmt: skip
UNITS = {
    name: Unit(kind, size)
    for kind, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
# These are units only where they touch the digits: "30s", "45p".
SUFFIXES = {"s": UNITS["second"], "d": UNITS["day"], "p": UNITS["pence"]}
CURRENCIES = frozenset("$€£¥₹")
SCALES = {
    "dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "万": 10**4, "million": 10**6, "mio": 10**6,
    "millionen": 10**6, "millions": 10**6, "millones": 10**6, "billion": 10**9, "bn": 10**9,
}  # fmt: skip
_MONTHS = """
    january jan januar janvier enero gennaio janeiro januari
    february feb februar février febrero febbraio fevereiro februari
    march mar märz mars marzo março maart
    april apr avril abril aprile
    may mai mayo maggio maio mei
    june jun juni juin junio giugno junho
    july jul juli juillet julio luglio julho
    august aug août agosto augustus
    september sep sept septembre septiembre settembre setembro
    october oct oktober octobre octubre ottobre outubro
    november nov novembre noviembre novembro
    december dec dezember décembre diciembre dicembre dezembro
"""
MONTHS = {name: month for month, line in enumerate(_MONTHS.split("\n")) for name in line.split()}


def unit_named(name: str) -> Unit | None:
    name = name.casefold()
    return UNITS.get(name) or (UNITS.get(name[:-1]) if name.endswith("s") and len(name) > 2 else None)
