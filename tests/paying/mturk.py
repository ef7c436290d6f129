"""MTurk's requester API as last documented, and the workers' side of it."""

import re
import secrets
from decimal import Decimal
from urllib.parse import urlencode
from xml.etree import ElementTree

from tests.paying.stand_in import Denied, StandIn

SCHEMA = "{http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/ExternalQuestion.xsd}"
KEY, SECRET = "MARKERKEYID", "marker-aws-secret"


def require(condition, message, code="ParameterValidationError"):
    if not condition:
        error = {"__type": "RequestError", "Message": message, "TurkErrorCode": f"AWS.MechanicalTurk.{code}"}
        raise Denied(400, error)


def cents(amount):
    require(isinstance(amount, str) and re.fullmatch(r"\d+(\.\d{1,2})?", amount), "Not an amount")
    return int(Decimal(amount) * 100)


class MTurk(StandIn):
    name, THROTTLED = "mturk", (400, {"__type": "ThrottlingException", "Message": "Rate exceeded"})
    CREATE, PLACES, APPROVE = "CreateHIT", "CreateAdditionalAssignmentsForHIT", "ApproveAssignment"
    BONUS, LIST = "SendBonus", "ListAssignmentsForHIT"

    def __init__(self):
        super().__init__()
        self.hits, self.work, self.tokens, self.bonuses, self.abandoned = {}, {}, {}, [], []
        self.balance = 1_000_000

    @property
    def environment(self):
        return {"EVALKIT_MTURK_URL": self.url, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}

    def route(self, request, body):
        signed = request.headers["Authorization"]
        if not re.search(rf"Credential={KEY}/\d+/us-east-1/mturk-requester/", signed):
            raise Denied(400, {"__type": "UnrecognizedClientException", "Message": f"Unknown: {signed}"})
        operation = request.headers["X-Amz-Target"].partition(".")[2]
        return operation, lambda: (200, getattr(self, operation)(**body) or {})

    def once(self, token, code, value=""):
        require(1 <= len(token) <= 64, "Bad token")
        when, earlier = self.tokens.get(token, (0, ""))
        require(self.now() - when > 24 * 3600, f'The HIT with ID "{earlier}" already exists.', code)
        self.tokens[token] = self.now(), value

    def page(self, key, rows, MaxResults=10, NextToken="0"):
        require(1 <= MaxResults <= 100, "Bad page size")
        some = rows[int(NextToken) :][:MaxResults]
        return {key: some} | ({"NextToken": str(int(NextToken) + len(some))} if some else {})

    def GetAccountBalance(self):
        return {"AvailableBalance": f"{self.balance / 100:.2f}"}

    def CreateHIT(self, UniqueRequestToken, **hit):
        lengths = {"Title": 128, "Description": 2000, "Keywords": 1000, "RequesterAnnotation": 255}
        for field, most in (lengths | {"Question": 65_535, "QualificationRequirements": 10}).items():
            require(len(hit[field]) <= most, f"{field} is too long")
        for field in ("LifetimeInSeconds", "AssignmentDurationInSeconds"):
            require(30 <= hit[field] <= 31_536_000, f"{field} is out of range")
        require(0 <= hit["AutoApprovalDelayInSeconds"] <= 2_592_000, "Bad delay")
        require(cents(hit["Reward"]) * hit["MaxAssignments"] <= self.balance, "No funds", "InsufficientFunds")
        for rule in hit["QualificationRequirements"]:
            require(len(rule["QualificationTypeId"]) in (20, 30), "No such qualification", "DoesNotExist")
        question = ElementTree.fromstring(hit["Question"])
        require(question.tag == f"{SCHEMA}ExternalQuestion", "Not an ExternalQuestion")
        require(question.findtext(f"{SCHEMA}FrameHeight").isdigit(), "No height")
        url = question.findtext(f"{SCHEMA}ExternalURL")
        require(url.startswith(("https://", "http://127.0.0.1:")), "Not HTTPS")
        name = secrets.token_hex(15).upper()
        self.once(UniqueRequestToken, "HitAlreadyExists", name)
        self.hits[name] = hit | {
            "HITId": name,
            "url": url,
            "Expiration": self.now() + hit["LifetimeInSeconds"],
        }
        return self.GetHIT(name)

    def GetHIT(self, HITId):
        return {"HIT": self.hits[HITId]}

    def ListHITs(self, **paging):
        others = [{"HITId": f"OTHER{at}"} for at in range(105)]
        return self.page("HITs", [*others, *self.hits.values()], **paging)

    def UpdateExpirationForHIT(self, HITId, ExpireAt):
        self.hits[HITId]["Expiration"] = ExpireAt

    def CreateAdditionalAssignmentsForHIT(self, HITId, NumberOfAdditionalAssignments, UniqueRequestToken):
        before = self.hits[HITId]["MaxAssignments"]
        after = before + NumberOfAdditionalAssignments
        require(not before < 10 <= after, "Cannot grow to 10", "InvalidMaximumAssignmentsIncrease")
        self.once(UniqueRequestToken, "DuplicateRequest")
        self.hits[HITId]["MaxAssignments"] = after

    def ListAssignmentsForHIT(self, HITId, **paging):
        rows = [row for row in self.work.values() if row["HITId"] == HITId and "SubmitTime" in row]
        return self.page("Assignments", rows, **paging)

    def GetAssignment(self, AssignmentId):
        return {"Assignment": self.work[AssignmentId]}

    def ApproveAssignment(self, AssignmentId, RequesterFeedback=""):
        row = self.work[AssignmentId]
        require(len(RequesterFeedback) <= 1024, "Too long")
        require(row.get("AssignmentStatus") == "Submitted", "Not submitted", "InvalidAssignmentState")
        self.transfer(row["WorkerId"], cents(self.hits[row["HITId"]]["Reward"]))
        row["AssignmentStatus"] = "Approved"

    def SendBonus(self, WorkerId, AssignmentId, BonusAmount, Reason, UniqueRequestToken):
        row = self.work[AssignmentId]
        require(row["WorkerId"] == WorkerId and "SubmitTime" in row and Reason, "Not this worker's work")
        self.once(UniqueRequestToken, "DuplicateRequest")
        self.transfer(WorkerId, cents(BonusAmount))
        self.bonuses.append({"AssignmentId": AssignmentId, "WorkerId": WorkerId, "BonusAmount": BonusAmount})

    def ListBonusPayments(self, AssignmentId, **paging):
        rows = [row for row in self.bonuses if row["AssignmentId"] == AssignmentId]
        return self.page("BonusPayments", rows, **paging)

    def transfer(self, worker, amount):
        require(amount * 1.2 <= self.balance, "This account has insufficient funds.", "InsufficientFunds")
        self.balance -= amount * 1.2
        self.paid[worker].append(amount)

    # What workers and the requester's site see and do.

    @property
    def latest(self):
        return list(self.hits.values())[-1]

    def published(self):
        return [hit["MaxAssignments"] for hit in self.hits.values()]

    def recruiting(self):
        taken = sum(row["HITId"] == self.latest["HITId"] for row in self.work.values())
        return self.latest["Expiration"] > self.now() and taken < self.latest["MaxAssignments"]

    def link(self, **ids):
        ids |= {"hitId": self.latest["HITId"], "turkSubmitTo": "http://127.0.0.1:1/elsewhere"}
        return f"{self.latest['url']}?{urlencode(ids)}"

    def accept(self, worker):
        assert self.recruiting()
        name = self.abandoned.pop() if self.abandoned else secrets.token_hex(15).upper()
        self.work[name] = {"AssignmentId": name, "WorkerId": worker, "HITId": self.latest["HITId"]}
        return name, self.link(assignmentId=name, workerId=worker)

    def submit(self, name, code=None, seconds=60):
        times = {"AcceptTime": 1_800_000_000, "SubmitTime": 1_800_000_000 + seconds}
        self.work[name] |= {"AssignmentStatus": "Submitted", **times}

    def give_back(self, name):
        self.abandoned.append(self.work.pop(name)["AssignmentId"])

    def approve_there(self, name):
        self.ApproveAssignment(name)

    def bonus_there(self, name, amount):
        self.SendBonus(self.work[name]["WorkerId"], name, amount, "Thanks", secrets.token_hex(8))
