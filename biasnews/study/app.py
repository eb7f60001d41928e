"""The study's web app: one address, which shows each participant their next page. It needs no JavaScript."""

import re
import secrets
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from biasnews.files import digest
from biasnews.report.html import render
from biasnews.study.answers import Answers
from biasnews.study.design import OPTIONS, Design

ID_PARAMETERS = ("participant", "PROLIFIC_PID", "workerId")
_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")  # No room for an email address or a full name.
_TOKEN_BYTES = 24
_LONGEST_FORM = 1000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def _page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(render("biasnews.study", f"{name}.html", **values), status, _HEADERS)


class _Visit:
    """One request. The cookie alone says who is asking; an id in the address only picks the cookie."""

    def __init__(self, request: Request, study: str, design: Design, answers: Answers) -> None:
        self.design, self.answers, self.secure = design, answers, request.url.scheme == "https"
        self.platform_id = next(filter(None, map(request.query_params.get, ID_PARAMETERS)), None)
        self.cookie = f"study-{digest([study, (self.platform_id or '').lower()])[:16]}"
        token = request.cookies.get(self.cookie, "")
        self.token = token if len(token) == 2 * _TOKEN_BYTES else ""
        self.person = answers.participant(self.token)

    def refusal(self) -> Response | None:
        if self.person:
            return None
        if not _ID.fullmatch(self.platform_id) if self.platform_id else self.design.rules.require_id:
            return _page(
                "notice",
                400,
                text="This link has no valid participant id. Please use the link you were given.",
            )
        if self.answers.is_taken(self.platform_id):
            return _page(
                "notice",
                409,
                text=(
                    "This participant id has already been used. Please carry on in the browser "
                    "where you began."
                ),
            )
        return None

    def show(self) -> Response:
        if self.person is None:
            response = _page("consent", rules=self.design.rules)
            # Set before anything is stored, so that a reply lost in a crash cannot lock its owner out.
            token = self.token or secrets.token_hex(_TOKEN_BYTES)
            response.set_cookie(self.cookie, token, max_age=90 * 86400, httponly=True, secure=self.secure)
            return response
        trials = self.answers.trials(self.person["number"])
        trial = next((trial for trial in trials if trial["answer"] is None), None)
        if trial is None:
            seen = [(t, self.design.items(t["task"])[t["item"]]) for t in trials if t["item"] is not None]
            return _page("closing", code=self.design.rules.completion_code or self.person["code"], seen=seen)
        if trial["task"] == "bias" and not self.person["primed"]:
            return _page("primer", done=trial["position"] - 1, total=len(trials))
        self.answers.show(self.person["number"], trial["position"])
        return _page(trial["task"], done=trial["position"] - 1, total=len(trials), texts=self._texts(trial))

    def _texts(self, trial: sqlite3.Row) -> list[str | None]:
        """All that a question's page is told."""
        if trial["item"] is None:
            wanted = trial["key"].capitalize() if trial["task"] == "bias" else f"Text {trial['key'].upper()}"
            check = (
                "This question only checks that you are reading. Whatever else is asked, please choose "
                f"{wanted} and go on."
            )
            return [check, check] if trial["task"] == "fluency" else [check]
        item = self.design.items(trial["task"])[trial["item"]]
        if trial["task"] == "bias":
            return [item.machine]
        return [item.human, item.machine] if trial["key"] == "a" else [item.machine, item.human]

    def submit(self, form: Mapping[str, Any]) -> Response:
        """A form that is repeated or out of date changes nothing, and leads on to the current page."""
        if not self.token:
            return _page(
                "notice",
                400,
                text=(
                    "This study needs a cookie to keep your place. Please allow cookies and open "
                    "the link again."
                ),
            )
        if self.person is None:
            if form.get("consent") != "yes" or not {form.get("native"), form.get("degree")} <= {"yes", "no"}:
                return _page(
                    "notice", 400, text="Please go back, give your consent and answer both questions."
                )
            native, degree = form["native"] == "yes", form["degree"] == "yes"
            self.answers.enrol(
                self.token, self.platform_id, native, degree, self.design.trials(native, degree)
            )
        elif "primed" in form:
            self.answers.prime(self.person["number"])
        for trial in self.answers.trials(self.person["number"]) if self.person else ():
            if str(trial["position"]) == form.get("position"):
                if form.get("answer") not in OPTIONS[trial["task"]]:
                    return _page("notice", 400, text="Please go back and choose one of the answers.")
                self.answers.answer(trial["participant"], trial["position"], form["answer"])
        return RedirectResponse("?" + urlencode({ID_PARAMETERS[0]: self.platform_id or ""}), 303, _HEADERS)


def study_app(folder: Path) -> FastAPI:
    """The handlers are coroutines that never wait in mid-transaction, so requests cannot interleave."""
    design, answers = Design.read(folder), Answers(folder)
    study = digest([item.machine for item in design.fluency])  # Cookies are shared among a host's ports.
    app = FastAPI(openapi_url=None)

    @app.get("/")
    async def show(request: Request) -> Response:
        visit = _Visit(request, study, design, answers)
        return visit.refusal() or visit.show()

    @app.post("/")
    async def submit(request: Request) -> Response:
        if int(request.headers.get("content-length", _LONGEST_FORM + 1)) > _LONGEST_FORM:
            return _page("notice", 413, text="That is not one of this study's forms.")
        form = await request.form(max_files=0)
        visit = _Visit(request, study, design, answers)
        return visit.refusal() or visit.submit(form)

    return app
