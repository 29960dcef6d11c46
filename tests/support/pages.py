"""What a person sees on a page, and where its links and forms lead."""

import html
import re
import shlex

import pytest

on_both = pytest.mark.parametrize("engine", ["sqlite", "postgresql"], indirect=True)


def listed(reply):
    return re.findall(r'href="/decisions/([^"]+)" data-row', reply.text)


def older(reply):
    link = re.search(r'rel="next" href="([^"]+)"', reply.text)
    return link and html.unescape(link[1])


def all_listed(client, path):
    seen = []
    while path:
        reply = client.get(path)
        seen, path = seen + listed(reply), older(reply)
    return seen


def counts(reply):
    """Each count that is a link, by its address."""
    return {
        html.unescape(link): int(n)
        for link, n in re.findall(r'href="([^"]+)" data-count="(\d+)"', reply.text)
    }


def hidden(reply):
    fields = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', reply.text)
    return {name: html.unescape(value) for name, value in fields}


def words(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", reply.text.partition("<main")[2])).split())


def next_commands(page):
    """The arguments of each command that a report names."""
    return [shlex.split(html.unescape(line))[1:] for line in re.findall(r"<pre><code>(.*?)</code>", page)]
