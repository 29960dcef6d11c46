from dataclasses import replace

import pytest

from guard.core.settings import Store
from guard.core.turn import Passage, Turn
from guard.store.masking import Mask, masked_note
from guard.store.records import read_record, write_records
from guard.store.secrets import without_secrets

COUNTRIES = Store().mask_countries
# Made up, and in parts so that no scanner takes one for real.
RANDOM = "q7Zk2Xw9Lm4Rt8Vb1Nc6Hy3Jd5Fg0PsAe"


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        ("email", ["Ann.O'Lee+hr@example.co.uk", "ann.o'lee+hr@example.co.uk"]),
        ("email", ["jürgen@bäckerei.example"]),
        ("phone", ["+44 20 7946 0958", "020 7946 0958", "+44 (0)20 7946 0958", "+442079460958"]),
        ("phone", ["(415) 555-2671", "415.555.2671", "+1 415-555-2671"]),
        ("phone", ["+45 32 12 34 56"]),
        ("phone", ["06 12 34 56 78"]),
        ("phone", ["030/12345678"]),
        ("phone", ["13800138000"]),
        ("card", ["4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111"]),
        ("card", ["3782 822463 10005"]),
        ("bank", ["DE89 3704 0044 0532 0130 00", "DE89370400440532013000"]),
        ("id", ["536-90-4399"]),
        ("id", ["QQ 12 34 56 C", "QQ123456C"]),
        ("id", ["12345678Z"]),
        ("id", ["11010519491231002X"]),
        ("number", ["9900123456789012345678"]),
    ],
)
def test_one_address_or_number_gets_one_stand_in_however_it_is_written(kind, written):
    mask = Mask(COUNTRIES)
    for each in written:
        stand_in = f"[{kind} 1".ljust(len(each) - 1, "·") + "]"
        for sentence in ("Use {}.", "请用{}谢谢", "“{}” and then", "{} 12/25"):
            assert mask(sentence.format(each)) == sentence.format(stand_in)


@pytest.mark.parametrize(
    "text",
    [
        "From 2024-01-15 12:30, 01.02.2024 or 03/04/2025, in 2019-2023 and 2021 2022 2023.",
        "Open 9.00-17.30, for £1,250,000.50 or 1 000 000 000 kr, at 3.14159265358.",
        "Order 4471902 and INV-2024-0042 under ISO-27001, ISBN 978-0-306-40615-7.",
        "Sizes 10 20 30 40 50 60, on 192.168.1.10 with react@18.2.0.",
    ],
)
def test_the_figures_that_a_labeller_must_compare_stay(text):
    assert Mask(COUNTRIES)(text) == text


def test_a_flood_of_numbers_is_masked_whole():
    assert "7946" not in Mask(COUNTRIES)(", ".join(f"020 7946 {at:04}" for at in range(300)))


def test_a_masked_record_can_still_be_labelled(engine, make_record):
    passage = "Write to hr@example.com, or call 020 7946 0958."
    turn = Turn("I am bo@example.com. Whom do I ask?", (Passage(passage),))
    record = replace(make_record(passage), turn=turn, answer="Call +44 20 7946 0958, not +44 20 7946 0111.")
    write_records(engine, [record], mask=COUNTRIES)
    stored = read_record(engine, record.id)
    assert "example.com" not in repr(stored) and "7946" not in repr(stored)
    assert stored.turn.passages[0].text == "Write to [email 2·····], or call [phone 1····]."
    assert stored.answer == "Call [phone 1·······], not [phone 2·······]."
    span = stored.findings.citation.spans[0]
    assert stored.turn.passages[0].text[span.start : span.end] == stored.findings.citation.quotes[0]


def test_a_note_is_masked_only_where_the_text_is():
    assert masked_note("Ask bo@example.com", Store(mask=True)) == "Ask [email·······]"
    assert masked_note("Ask bo@example.com", Store()) == "Ask bo@example.com"


@pytest.mark.parametrize(
    "secret",
    [
        "github_" + f"pat_11ABCDEFG0_{'a' * 59}",
        "sk-" + "proj-a1B2c3D4e5F6g7H8i9",
        "ASIA" + "IOSFODNN7EXAMPLE",
        "rk_" + "live_" + "a" * 24,
        "eyJhbGciOiJub25lIn0" + ".eyJzdWIiOiIxIn0.c2ln",
        f"newvendor_{RANDOM}",
    ],
)
def test_a_key_is_blotted_out_whatever_stands_beside_it(secret):
    for sentence in ("Use {} here", "密钥是{}谢谢", '{{"key":"{}"}}', "KEY={}"):
        assert without_secrets(sentence.format(secret)) == sentence.format("*" * len(secret))


def test_a_password_in_an_address_and_a_private_key_are_blotted_out():
    assert without_secrets("postgres://me:hunter2@db.example/x") == "postgres://me:*******@db.example/x"
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    assert without_secrets(f"{begin}\nMIIB+/ab\ncd==\n{end}") == f"{begin}\n********\n****\n{end}"


def test_long_names_digests_and_links_are_no_secrets():
    text = f"AbstractSingletonProxyFactoryBean2Impl {'3f2a9c1d' * 5} https://docs.example/d/{RANDOM}"
    text += " task-list-for-2025-onwards"
    assert without_secrets(text) == text
