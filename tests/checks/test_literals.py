# ruff: noqa: E501
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guard.checks.literals.missing import MAX_MISSING, missing_literals

DOCS = [
    "Renew at https://permits.oakford.gov.uk/renew/ or see [the fees](/fees/2025) and "
    "https://api.oakford.gov.uk/v2/permits/{id}. Forms: https://www.oakford.gov.uk/forms?kind=a&amp;lang=en and "
    "https://www.oakford.gov.uk/very/long-\naddress. Write to Help.Desk@oakford.gov.uk or lost [at] oakford.gov.uk, "
    "or ring 020 7946 0321, (415) 555-0134 or +49 30 901820.",
    "Install with `pip install stowage[s3]`. Run `stowage backup --keep-last 5 -q -z` or `stowage restore`. "
    "Use --[no-]verify and –dry\\-run. It reads `STOWAGE_HOME`.\n\n```toml\n[remote]\nbucket = 'b'\nretries = 3\n```\n"
    "```yaml\nserver:\n  gzip: true\nlabels:\n  team: a\n```",
    "```python\nimport stowage\nfrom stowage import Client\nclient = Client(token=t, timeout=5)\n"
    "rows = client.list_files(prefix='a')\nprint(rows)\n```\n"
    "```js\nimport { open } from '@stowage/web'\nconst box = open({ lazy: true })\nbox.put(file)\n```",
]  # fmt: skip
TYPED = ["my bucket is holiday_pics, see https://pics.org/a. I tried --turbo and set region"]


def fenced(language, code):
    return f"Try this:\n\n```{language}\n{code}\n```\n"


FINE = [
    "Go to http://permits.oakford.gov.uk/renew#top, or **permits.oakford.gov.uk/renew**.",
    "See [the fees](https://permits.oakford.gov.uk/fees/2025), [here](/fees/2025) and <https://oakford.gov.uk>.",
    "Use https://www.oakford.gov.uk/forms?lang=en or https://www.oakford.gov.uk/very/long-address.",
    "Yours is at https://api.oakford.gov.uk/v2/permits/8812 (or https://pics.org/a).",
    "Open http://localhost:8000/docs, http://192.168.1.5/admin, https://your-domain.com/hook or https://<host>/x.",
    "Edit setup.py, README.md, run.sh, main.rs/lib.rs and docs.md/intro with Node.js, ASP.NET and socket.io.",
    "Mail [us](mailto:help.desk@oakford.gov.uk?subject=Hi) or lost@oakford.gov.uk, from you@example.com.",
    "Ring +44 (0)20 7946 0321, 415.555.0134, +1 415 555 0134 or 030 901820.",
    "From 01-02-2025, in 2024-2025, it is 1 234 567 or 100-2500, at 08.30-17.00, for ISBN 978-0-306-40615-7.",
    "There is no `--force` option, and `--turbo` is not in the documents.",
    "Add `--no-verify`, `--dry-run` or `-q`, or ask `stowage --help`. With `docker run`, add `--rm`.",
    "Use `len()`, `.strip()` and `my_handler()`, and keep `YOUR_API_KEY` out of `requirements.txt`.",
    fenced("bash", "python -m venv .venv && . .venv/bin/activate\npip install -U 'stowage[s3]>=2' requests -r dev.txt"),
    fenced("sh", "sudo stowage backup -qz \\\n  --keep-last=9 ~/a | grep -v tmp | tail -n 3  # not --all\nls -la"),
    fenced("sh", 'DEST_DIR=/srv\nexport STOWAGE_HOME="$DEST_DIR" PATH=$PATH:/x\nfor d in a b; do stowage backup "$d"; done'),
    fenced("sh", 'curl -X POST -H "Authorization: $API_TOKEN" --data @a.json https://example.com/hook'),
    fenced("sh", "git clone git@github.com:you/repo.git && docker run --rm -it -v $(pwd):/w img ./go.sh --fast"),
    fenced("console", "$ stowage backup\nstowage finished --with 3 warnings"),
    fenced("sh", "cat > a.txt <<EOF\nstowage rocks --hard\nEOF"),
    fenced("toml", "[remote]\nbucket = 'holiday_pics'\nregion = 'x'\n# speed = 1"),
    fenced("yaml", "server:\n  gzip: false\n  ...\nlabels:\n  owner: me"),
    fenced("yaml", "jobs:\n  save:\n    runs-on: ubuntu-latest\n    steps:\n      - run: stowage backup"),
    fenced("json", '{"name": "Ada", "age": 36, "bucket": "b"}'),
    fenced("python", "import os, json\nfrom pathlib import Path\nfrom shop.models import Order\nfrom stowage import Client as C\n"
           "def newest(limit=3):\n    c = Client(token=os.environ['SECRET_TOKEN'], timeout=9)  # or c.magic()\n"
           "    rows = sorted(c.list_files(prefix='x.y(z=1)'), key=len, reverse=True)\n    rows.append(Order(total=2))\n"
           "    print(json.dumps(rows, indent=2), flush=True)\n    return notify(rows, loud=True)\nnewest(limit=2)"),
    fenced("js", "import fs from 'node:fs'\nimport { helper } from './util.js'\nconst box = open({ lazy: false })\n"
           "files.forEach(f => box.put(f).then(console.log))\nres.json({ saved: true })"),
    fenced("text", "stowage explode --now"),
]  # fmt: skip
INVENTED = [
    ("Apply at https://permits.oakford.gov.uk/apply.", "link", "https://permits.oakford.gov.uk/apply"),
    ("Apply at https://permits.oakford.gov.uk/ren.", "link", "https://permits.oakford.gov.uk/ren"),
    ("Apply [here](https://example.com/account/reset).", "link", "https://example.com/account/reset"),
    ("Apply at **www.oakford-permits.com**.", "link", "www.oakford-permits.com"),
    ("Apply [here](/permits/new).", "link", "/permits/new"),
    ("请访问https://oakford.cn/apply。", "link", "https://oakford.cn/apply"),
    (fenced("sh", "curl https://api.oakford.gov.uk/v2/refunds"), "link", "https://api.oakford.gov.uk/v2/refunds"),
    ("Write to desk@oakford.gov.uk.", "email", "desk@oakford.gov.uk"),
    ("Ring 020 7946 0322.", "phone", "020 7946 0322"),
    ("Ring 1-800-555-0199 today.", "phone", "1-800-555-0199"),
    ("Ring +33 1 42 68 53 00.", "phone", "+33 1 42 68 53 00"),
    ("Add `--force`.", "flag", "--force"),
    ("Run it with --force to be sure.", "flag", "--force"),
    ("Run `stowage backup --keep 5`.", "flag", "--keep"),
    ("1. Run:\r\n   ```\r\n   sudo stowage backup -Q\r\n   ```", "flag", "-Q"),
    ("Run `stowage prune`.", "command", "prune"),
    ("Set `STOWAGE_CACHE_DIR`.", "variable", "STOWAGE_CACHE_DIR"),
    (fenced("sh", "STOWAGE_DEBUG=1 stowage backup"), "variable", "STOWAGE_DEBUG"),
    (fenced("sh", "pip install stowage-azure"), "package", "stowage-azure"),
    (fenced("sh", "pip install 'stowage[gcs]'"), "package", "gcs"),
    (fenced("toml", "[remote]\nbucket = 'b'\nmax_speed = 3"), "setting", "max_speed"),
    (fenced("yaml", "server:\n  compression: true"), "setting", "compression"),
    (fenced("json", '{"remote": {"bucket": "b", "tier": 2}}'), "setting", "tier"),
    ("Set `parallel = true`.", "setting", "parallel"),
    ("Use `Client(token=t, max_retries=3)`.", "argument", "max_retries"),
    (fenced("python", "c = Client()\nc.list_files(recursive=True)"), "argument", "recursive"),
    (fenced("python", "c = stowage.Client()\nc.purge_all()"), "name", "purge_all"),
    (fenced("python", "from stowage import AsyncClient, Client"), "name", "AsyncClient"),
    (fenced("python", "from stowage.contrib import x"), "package", "stowage.contrib"),
    (fenced("js", "import x from '@stowage/react-hooks'"), "package", "@stowage/react-hooks"),
    (fenced("js", "await box.putMany(files)"), "name", "putMany"),
    ("Call `wipe_cache()` first.", "name", "wipe_cache"),
]  # fmt: skip


@pytest.mark.parametrize("answer", FINE)
def test_what_has_a_source_or_needs_none_passes(answer):
    assert missing_literals(answer, DOCS, TYPED) == ()


@pytest.mark.parametrize(("answer", "kind", "text"), INVENTED)
def test_an_invented_literal_is_named_with_its_place(answer, kind, text):
    found = missing_literals(answer, DOCS, TYPED)
    assert [(each.kind, answer[each.start : each.end]) for each in found] == [(kind, text)]


def test_a_word_of_the_prose_is_no_source_for_a_key_where_keys_are_shown_as_code():
    answer = fenced("yaml", "caching: true")
    found = missing_literals(answer, ["For caching, set `memo: true`."], ["How do I turn caching on?"])
    assert [each.text for each in found] == ["caching"]
    assert missing_literals(answer, ["Turn on the caching option."]) == ()
    assert missing_literals(answer, ["Set `memo: true`, and turn on **caching** too."]) == ()


def test_a_flags_choice_needs_a_source_but_the_readers_own_path_does_not():
    documents = ["Run `tint paint --shade blue --out art`. Green works too."]
    for answer, missing in {
        "`tint paint --shade=pink`": ["pink"],
        "`tint paint --shade green --out ./mine`": [],
        "`tint paint --shade amber`": [],
    }.items():
        assert [each.text for each in missing_literals(answer, documents, ["I want amber"])] == missing


def test_the_list_has_an_end():
    answer = " ".join(f"https://oakford.org/{n}" for n in range(500))
    assert len(missing_literals(answer, DOCS)) == MAX_MISSING


PIECES = [
    *"`\n\"'([{}]):=-.@/\\$#*+ \ud800", "```yaml\n", "```sh\n", "```python\n", "```js\n", "stowage ", "https://", "a.com",
    "--x", "A_B", "import ", "pip install ", "+44 20 7946 ", "0123", "key: ", "client.",
]  # fmt: skip


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_answer_can_be_read(answer):
    assert all(answer[each.start : each.end] == each.text for each in missing_literals(answer, DOCS))
