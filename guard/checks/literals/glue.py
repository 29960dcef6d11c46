"""The names that any programmer brings along, and that no document needs to give."""

import argparse
import asyncio
import builtins
import datetime
import io
import logging
import pathlib
import re
import sqlite3
import sys

from guard.checks.literals.known import parts


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMMANDS = _names("""
    alias apk apt apt-get awk aws az base64 bash brew bun bundle cargo cat cd chmod choco chown cmake
    composer conda cp crontab curl cut date deno df diff dig dnf docker docker-compose dotnet du echo find
    gcc gcloud gem gh git go gpg gradle grep gunzip gzip head helm java journalctl jq kill kubectl less ln
    ls lsof make mkdir mv mvn mysql nano nc netstat node npm npx nslookup openssl pacman ping pip pip3 pipx
    pkill pnpm podman poetry printf ps psql pytest python python3 read rg rm rsync ruby scp sed service set
    sh sha256sum sleep sort source ss ssh ssh-add ssh-keygen systemctl tail tar tee terraform test touch tr
    uniq unset unzip uv uvicorn vim wc wget which winget yarn yum zip zsh
""")
# These run the command that follows them.
WRAPPERS = _names(
    "sudo env time nohup nice exec xargs watch timeout do then else if while until ! npx uvx bunx"
)
# The long flags that those commands usually take.
FLAGS = _names("""
    all amend build cached data data-binary data-raw data-urlencode depth detach dev dry-run editable env
    env-file fail file follow force force-reinstall form global hard header host include init interactive
    location locked message name namespace net network no-cache no-cache-dir now oneline output platform
    port pre publish quiet rebase recursive release reload request restart rm save save-dev show-error
    silent since tag tags tail tty upgrade url user verbose volume workdir yes
""")
VARIABLES = _names("""
    ALL_PROXY CGO_ENABLED CI DEBIAN_FRONTEND EDITOR GITHUB_TOKEN GOARCH GOOS GOPATH HOME HTTPS_PROXY
    HTTP_PROXY JAVA_HOME LANG LC_ALL LD_LIBRARY_PATH NODE_ENV NODE_OPTIONS NO_PROXY PATH PYTHONPATH
    PYTHONUNBUFFERED TMPDIR TZ
""")
PACKAGES = sys.stdlib_module_names | _names("""
    aiohttp assert axios boto3 buffer child_process crypto django dotenv events express fastapi flask fs
    https httpx jest matplotlib net node numpy pandas path pip process pydantic pytest python-dotenv pyyaml
    react react-dom readline requests scipy setuptools stream typescript url util uvicorn venv virtualenv
    vitest vue wheel yaml
""")
OBJECTS = PACKAGES | set(dir(builtins)) | _names("""
    Array Arrays Buffer Collections Console Date Duration Error Files Integer JSON List Map Math Number
    Object Optional Path Promise Set String System Thread URL cls console context document errors fetch fmt
    localStorage np pd plt require self setInterval setTimeout slog std strconv strings this window
""")  # fmt: skip
_TYPES = (
    str, bytes, list, dict, set, float, io.TextIOWrapper, pathlib.Path, datetime.datetime,
    datetime.timedelta, logging.Logger, re.Match, re.Pattern, sqlite3.Cursor, sqlite3.Connection,
    asyncio.Future, argparse.ArgumentParser,
)  # fmt: skip
METHODS = {name for kind in _TYPES for name in dir(kind)} | _names("""
    Close Done Err Error Fatal Fatalf Printf Println String addEventListener await catch clone collect
    concat endsWith entries equals every expect filter finally flatMap forEach getMessage has head includes
    indexOf into isEmpty iter json len listen map ok orElse preventDefault push raise_for_status reduce size
    slice some startsWith status stream text then toFixed toISOString toList toLowerCase toString
    toUpperCase to_string trim unwrap
""")  # fmt: skip
# The top keys of the files that other tools read: CI jobs, Compose, Kubernetes, and packages' manifests.
HOST_FILES = _names("""
    apiVersion build-system compilerOptions dependencies devDependencies jobs project repos runs-on scripts
    services stages steps uses
""")
_STAND_INS = _names("""
    acme bar baz company doe domain dummy example fake firstname foo hostname lastname my myapp mycompany
    mydomain myorg myproject mysite placeholder sample some someone username xxx xxxx you your
""")


def is_placeholder(name: str) -> bool:
    if re.search(r"[<{$*…]|\.\.\.", name):
        return True
    return any(part in _STAND_INS or part.startswith(("your", "myapp")) for part in parts(name))
