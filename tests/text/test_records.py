import pytest

from guard.text.records import facts


@pytest.mark.parametrize(
    ("passage", "texts"),
    [
        ('{"OutdoorSeating": false, "music": null}', ["outdoor seating: no", "music: unknown"]),
        ("{'hours': {'Monday': '9:0-21:30'}}", ["hours monday: 9:0-21:30"]),
        ('[{"name": "Pro", "price": 9}]', ["Pro name: Pro", "Pro price: 9"]),
        (
            "Prices.\n| Plan | Price |\n|--|--|\n| Pro | $9 |",
            ["Prices.", "Plan, Price", "Plan: Pro, Price: $9"],
        ),
        ("[1] Not a record.", ["Not a record."]),
    ],
)
def test_records_and_tables_read_as_facts(passage, texts):
    assert [fact.text for fact in facts(passage)] == texts


def test_a_record_nested_too_deep_is_read_as_text():
    assert "".join(fact.text for fact in facts("[" * 5000 + "a")) == "[" * 5000 + "a"
