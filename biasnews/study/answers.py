"""`answers.sqlite`: participants and their answers. It holds no names and no addresses."""

import hashlib
import secrets
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from biasnews.errors import UserError
from biasnews.study.design import Trial

ANSWERS = "answers.sqlite"
ANSWERS_FORMAT = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS participants (
    number INTEGER PRIMARY KEY,
    token_hash TEXT NOT NULL UNIQUE,
    platform_id TEXT UNIQUE COLLATE NOCASE,
    code TEXT NOT NULL,
    native INTEGER NOT NULL,
    degree INTEGER NOT NULL,
    consented REAL NOT NULL,
    primed INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS trials (
    participant INTEGER NOT NULL REFERENCES participants,
    position INTEGER NOT NULL,
    task TEXT NOT NULL,
    item INTEGER,
    key TEXT NOT NULL,
    shown REAL,
    answer TEXT,
    seconds REAL,
    PRIMARY KEY (participant, position)
);
PRAGMA user_version = {ANSWERS_FORMAT};
COMMIT;
"""


def _hashed(token: str) -> str:
    """The file may be shared, and must not let its reader act as a participant."""
    return hashlib.sha256(token.encode()).hexdigest()


class Answers:
    """Each method is one transaction, which is on disk when it returns."""

    def __init__(self, folder: Path) -> None:
        try:
            self.database = sqlite3.connect(folder / ANSWERS, timeout=30, check_same_thread=False)
            self.database.row_factory = sqlite3.Row
            (version,) = self.database.execute("PRAGMA user_version").fetchone()
            if version > ANSWERS_FORMAT:
                raise UserError(f"{folder / ANSWERS}: written by a newer biasnews; upgrade to read it")
            # Without a write-ahead log, this one file is always the whole record, and safe to copy when idle.
            self.database.execute("PRAGMA synchronous = EXTRA")
            if not version:
                self.database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise UserError(f"{folder / ANSWERS}: cannot be opened: {error}") from error

    def participant(self, token: str) -> sqlite3.Row | None:
        return self.database.execute(
            "SELECT * FROM participants WHERE token_hash = ?", [_hashed(token)]
        ).fetchone()

    def is_taken(self, platform_id: str | None) -> bool:
        return bool(
            self.database.execute(
                "SELECT 1 FROM participants WHERE platform_id = ?", [platform_id]
            ).fetchone()
        )

    def enrol(
        self, token: str, platform_id: str | None, native: bool, degree: bool, trials: Sequence[Trial]
    ) -> None:
        """Does nothing if the token or the id is already known."""
        person = [_hashed(token), platform_id, secrets.token_hex(5).upper(), native, degree, time.time()]
        with self.database:
            added = self.database.execute(
                (
                    "INSERT OR IGNORE INTO participants (token_hash, platform_id, code, native, degree, "
                    "consented) VALUES (?, ?, ?, ?, ?, ?)"
                ),
                person,
            )
            if added.rowcount:
                self.database.executemany(
                    "INSERT INTO trials (participant, position, task, item, key) VALUES (?, ?, ?, ?, ?)",
                    [(added.lastrowid, position, *trial) for position, trial in enumerate(trials, 1)],
                )

    def trials(self, participant: int) -> list[sqlite3.Row]:
        return self.database.execute(
            "SELECT * FROM trials WHERE participant = ? ORDER BY position", [participant]
        ).fetchall()

    def prime(self, participant: int) -> None:
        with self.database:
            self.database.execute("UPDATE participants SET primed = 1 WHERE number = ?", [participant])

    def show(self, participant: int, position: int) -> None:
        """A reload does not restart the clock."""
        with self.database:
            self.database.execute(
                "UPDATE trials SET shown = ? WHERE participant = ? AND position = ? AND shown IS NULL",
                [time.time(), participant, position],
            )

    def answer(self, participant: int, position: int, answer: str) -> None:
        """Only a trial that has been shown takes an answer, and only its first."""
        with self.database:
            self.database.execute(
                "UPDATE trials SET answer = ?, seconds = round(? - shown, 3) "
                "WHERE participant = ? AND position = ? AND shown IS NOT NULL AND answer IS NULL",
                [answer, time.time(), participant, position],
            )

    def everything(self) -> list[dict[str, object]]:
        """A row per trial, with its participant."""
        query = (
            "SELECT * FROM trials JOIN participants ON participant = number ORDER BY participant, position"
        )
        return list(map(dict, self.database.execute(query).fetchall()))
