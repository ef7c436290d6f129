"""Prolific's API, held to its OpenAPI file where that is at hand, and the participants' side of it."""

import math
import re
import secrets
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import yaml

from tests.paying.stand_in import Denied, StandIn
from tests.support.paths import DATA

TOKEN = "marker-prolific-token"
OPENAPI = DATA / "prolific" / "openapi.yaml"
START = datetime(2027, 1, 1, tzinfo=UTC)
ROUTES = {
    ("GET", "workspaces/"): "list_workspaces",
    ("GET", "workspaces/{workspace_id}/balance/"): "wallet",
    ("GET", "workspaces/{workspace_id}/projects/"): "list_projects",
    ("GET", "projects/{project_id}/"): "project",
    ("POST", "study-cost-calculator/"): "cost",
    ("POST", "studies/"): "create",
    ("GET", "studies/"): "list_studies",
    ("GET", "studies/{id}/"): "study",
    ("GET", "studies/{id}/cost/"): "study_cost",
    ("PATCH", "studies/{id}/"): "update",
    ("POST", "studies/{id}/transition/"): "transition",
    ("GET", "submissions/"): "list_submissions",
    ("POST", "submissions/bonus-payments/"): "prepare_bonus",
    ("GET", "submissions/{id}/"): "submission",
    ("POST", "submissions/{id}/transition/"): "review",
    ("POST", "bulk-bonus-payments/{id}/pay/"): "pay_bonus",
}
MOVES = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("PAUSED", "START"): "ACTIVE",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "STOP"): "COMPLETED",
    ("AWAITING REVIEW", "STOP"): "COMPLETED",
}
HOLDING = ("ACTIVE", "AWAITING REVIEW", "APPROVED", "REJECTED")


@cache
def openapi():
    if not OPENAPI.exists():
        return None
    # The file's alternatives overlap ("one of" integer and number), so no integer could fit as written.
    return yaml.load(
        OPENAPI.read_text(encoding="utf-8").replace(" oneOf:", " anyOf:"), Loader=yaml.CSafeLoader
    )


def conform(described, value):
    """Validate a body against a request's or a response's description."""
    schema = described["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator(schema | {"components": openapi()["components"]}).validate(value)
    return openapi()["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)


def require(condition, detail, status=400):
    if not condition:
        raise Denied(status, {"error": {"status": status, "error_code": 1, "title": "No", "detail": detail}})


class Prolific(StandIn):
    name, THROTTLED = "prolific", (429, {"detail": "Request was throttled."})
    CREATE, PLACES, APPROVE, BONUS, LIST = "create", "update", "review", "pay_bonus", "list_submissions"

    def __init__(self):
        super().__init__()
        self.studies, self.work, self.prepared, self.workspaces = {}, {}, {}, {"w1": ["p1"]}
        """``workspaces`` lists the projects of each. Only the last holds the balance."""
        self.currency, self.balance, self.links, self.bonus_scale, self.checked = "USD", 1_000_000, True, 1, 0
        self.tax, self.slow, self.queue = 0, False, []
        """If ``slow``, bonuses wait in the queue until `catch_up`."""
        self.stops_when_full = True
        """Prolific does not say whether a full study can be stopped."""

    @property
    def environment(self):
        return {"EVALKIT_PROLIFIC_URL": f"{self.url}/api/v1/", "PROLIFIC_API_TOKEN": TOKEN}

    def route(self, request, body):
        require(request.headers["Authorization"] == f"Token {TOKEN}", request.headers["Authorization"], 401)
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        operation, path, ids = next(
            (operation, f"/api/v1/{path}", found.groups())
            for (method, path), operation in ROUTES.items()
            if method == request.command
            and (found := re.fullmatch("/api/v1/" + re.sub(r"{\w+}", r"(\\w+)", path), url.path))
        )

        def perform():
            described = openapi() and openapi()["paths"][path][request.command.lower()]
            if described:
                assert set(query) <= {each["name"] for each in described.get("parameters", ())}
                assert (body is None) == ("requestBody" not in described)
                assert body is None or set(body) <= set(conform(described["requestBody"], body)["properties"])
            reply = getattr(self, operation)(*ids, **query, **body or {})
            status = {"create": 201, "prepare_bonus": 201, "pay_bonus": 202}.get(operation, 200)
            if described:
                conform(described["responses"][str(status)], reply)
                self.checked += 1
            return status, reply

        return operation, perform

    def list_workspaces(self):
        return {"results": [{"id": name, "title": "Lab"} for name in self.workspaces]}

    def wallet(self, workspace):
        funded = workspace == list(self.workspaces)[-1]
        return {"currency_code": self.currency, "available_balance": int(self.balance) * funded}

    def list_projects(self, workspace):
        names = self.workspaces[workspace]
        return {"results": [{"id": name, "title": f"Project {name}", "type": "PRIVATE"} for name in names]}

    def project(self, name):
        workspace = next((each for each, projects in self.workspaces.items() if name in projects), None)
        require(workspace, "Not found.", 404)
        return {"id": name, "title": f"Project {name}", "type": "PRIVATE", "workspace": workspace}

    def cost(self, reward, total_available_places):
        return {"total_cost": round(reward * total_available_places * 4 / 3)}

    def study_cost(self, name, is_projected="false"):
        study = self.studies[name]
        rewards = study["reward"] * study["total_available_places"] * (is_projected == "true")
        cents = {"rewards": rewards, "fees": round(rewards / 3), "tax": self.tax}
        return {"rewards": {part: {"amount": cents[part], "currency": self.currency} for part in cents}}

    def create(self, **study):
        minutes, codes = study["estimated_completion_time"], [c["code"] for c in study["completion_codes"]]
        assert study.get("project"), "without a project, a study may draw on the personal balance"
        self.project(study["project"])
        require(isinstance(study["reward"], int), "The reward is in cents")
        require(
            study["reward"] * 60 / minutes >= {"USD": 800, "GBP": 600}[self.currency], "Under the minimum"
        )
        require(study["maximum_allowed_time"] >= 2 + 2 * minutes + 2 * math.sqrt(minutes), "Too little time")
        require(codes and len(set(codes)) == len(codes), "Codes must be unique")
        require(all(rule["filter_id"] != "unknown" for rule in study["filters"]), {"filters": ["No such id"]})
        require(len(study.get("content_warnings", ())) <= 1, "Content warnings are mutually exclusive")
        require(len({rule["filter_id"] for rule in study["filters"]}) == len(study["filters"]), "Repeated")
        for ends in (rule["selected_range"] for rule in study["filters"] if "selected_range" in rule):
            require(ends, "A range needs an end")
            assert all(date.fromisoformat(end) for end in ends.values() if isinstance(end, str))
        name = secrets.token_hex(12)
        self.studies[name] = study | {"id": name, "status": "UNPUBLISHED"}
        return self.study(name)

    def taken(self, name, *states):
        return sum(row["study_id"] == name and row["status"] in states for row in self.work.values())

    def study(self, name):
        study = self.studies[name]
        full = self.taken(name, "AWAITING REVIEW", "APPROVED", "REJECTED") >= study["total_available_places"]
        return study | ({"status": "AWAITING REVIEW"} if full and study["status"] == "ACTIVE" else {})

    def list_studies(self):
        return {"results": list(map(self.study, self.studies))}

    def update(self, name, total_available_places):
        study = self.studies[name]
        require(total_available_places >= study["total_available_places"], "Places can only rise")
        if total_available_places > study["total_available_places"] and study["status"] == "COMPLETED":
            study["status"] = "ACTIVE"
        study["total_available_places"] = total_available_places
        return self.study(name)

    def transition(self, name, action):
        study = self.study(name)
        require((study["status"], action) in MOVES, f"Cannot {action} a study that is {study['status']}")
        require(self.stops_when_full or study["status"] != "AWAITING REVIEW", "The study is not active")
        require(
            action != "PUBLISH" or study["reward"] * study["total_available_places"] <= self.balance, "Funds"
        )
        self.studies[name]["status"] = MOVES[study["status"], action]
        return self.study(name)

    def list_submissions(self, study, page="1", page_size="20", ordering=None):
        start, size = (int(page) - 1) * int(page_size), int(page_size)
        rows = [
            {key: row[key] for key in ("id", "status", "started_at", "completed_at", "return_requested")}
            | {"participant_id": row["participant"], "study_code": row["entered_code"], "has_siblings": False}
            for row in self.work.values()
            if row["study_id"] == study
        ]
        require(start < len(rows) or not start, "Invalid page.", 404)
        links = {"_links": {"next": {"href": "next" if start + size < len(rows) else None}}}
        return {"results": rows[start : start + size]} | {
            True: links,
            False: {},
            "self": {"_links": {"self": {}}},
        }[self.links]

    def submission(self, name):
        require(name in self.work, "Not found.", 404)
        return self.work[name]

    def review(self, name, action):
        row = self.submission(name)
        assert action == "APPROVE", "nothing may be rejected"
        require(row["status"] in ("AWAITING REVIEW", "APPROVED"), "Not awaiting review")
        if row["status"] != "APPROVED":
            self.paid[row["participant"]].append(self.studies[row["study_id"]]["reward"])
        row["status"] = "APPROVED"
        return row

    def prepare_bonus(self, study_id, csv_bonuses):
        name, amount = csv_bonuses.split(",")
        require(self.submission(name)["study_id"] == study_id, "Not in this study")
        cents, bonus = int(Decimal(amount) * 100 * self.bonus_scale), secrets.token_hex(12)
        self.prepared[bonus] = name, cents
        return {"id": bonus, "amount": cents, "total_amount": round(cents * 4 / 3)}

    def pay_bonus(self, bonus):
        self.queue.append(self.prepared[bonus])
        if not self.slow:
            self.catch_up()
        return "The request to pay has been made successfully."

    def catch_up(self):
        while self.queue:
            name, cents = self.queue.pop(0)
            self.work[name]["bonus_payments"].append(cents)
            self.paid[self.work[name]["participant"]].append(cents)

    # What participants and the researcher's site see and do.

    @property
    def latest(self):
        return self.study(list(self.studies)[-1])

    def published(self):
        return [s["total_available_places"] for s in self.studies.values() if s["status"] != "UNPUBLISHED"]

    def recruiting(self):
        study = self.latest
        return (
            study["status"] == "ACTIVE"
            and self.taken(study["id"], *HOLDING) < study["total_available_places"]
        )

    def invites(self, worker):
        filters = {rule["filter_id"]: rule.get("selected_values") for rule in self.latest["filters"]}
        blocked = filters.get("previous_studies_blocklist", ())
        return not any(
            row["participant"] == worker and row["study_id"] in blocked for row in self.work.values()
        )

    def accept(self, worker):
        assert self.recruiting() and self.invites(worker)
        name, study = secrets.token_hex(12), self.latest
        self.work[name] = {"id": name, "participant": worker, "study_id": study["id"], "status": "ACTIVE"}
        self.work[name] |= {"started_at": START.isoformat(), "completed_at": None, "entered_code": None}
        self.work[name] |= {"bonus_payments": [], "return_requested": None}
        link = study["external_study_url"]
        for placeholder, value in {
            "PROLIFIC_PID": worker,
            "STUDY_ID": study["id"],
            "SESSION_ID": name,
        }.items():
            link = link.replace(f"{{{{%{placeholder}%}}}}", value)
        return name, link

    def submit(self, name, code=None, seconds=60):
        end = (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")
        self.work[name] |= {"status": "AWAITING REVIEW", "entered_code": code, "completed_at": end}
        codes = self.studies[self.work[name]["study_id"]]["completion_codes"]
        if any(each["code"] == code and each["actions"][0]["action"] == "REQUEST_RETURN" for each in codes):
            self.work[name]["return_requested"] = end  # which only asks: the place stays taken

    def decline(self, worker):
        """Accept, refuse consent, and leave with the code that asks for a return."""
        name = self.accept(worker)[0]
        (code,) = (
            each["code"] for each in self.latest["completion_codes"] if each["code_type"] == "NO_CONSENT"
        )
        self.submit(name, code)
        return name

    def adjust(self, cents):
        """Mend underpayment as Prolific does: raise the reward, and pay the difference on approved work."""
        study = self.studies[self.latest["id"]]
        for row in self.work.values():
            if (row["study_id"], row["status"]) == (study["id"], "APPROVED"):
                self.paid[row["participant"]].append(cents - study["reward"])
        study["reward"] = cents

    def actions(self, code):
        (found,) = (each for each in self.latest["completion_codes"] if each["code"] == code)
        return [action["action"] for action in found["actions"]]

    def give_back(self, name, status="RETURNED"):
        self.work[name]["status"] = status

    def approve_there(self, name):
        self.review(name, "APPROVE")

    def bonus_there(self, name, amount):
        self.pay_bonus(self.prepare_bonus(self.work[name]["study_id"], f"{name},{amount}")["id"])
