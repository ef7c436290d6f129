import subprocess
import sys
from decimal import Decimal

import boto3
import pytest
from botocore.exceptions import UnknownServiceError

import evalkit
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.recruiters import RECRUITERS, recruiter_for
from evalkit_hits.recruiters import mturk as mturk_client
from evalkit_hits.settings import RecruitSettings, is_private


@pytest.mark.parametrize(
    ("settings", "places", "price"),
    [
        ({"recruiter": "mturk", "reward": "0.50"}, 9, "0.60"),
        ({"recruiter": "mturk", "reward": "0.50"}, 10, "0.70"),
        ({"recruiter": "mturk", "reward": "0.01"}, 1, "0.02"),
        ({"recruiter": "mturk", "reward": "1", "mturk": {"masters": True}}, 10, "1.45"),
        ({"recruiter": "prolific", "reward": "10"}, 1, "14.28"),
        ({"recruiter": "prolific", "reward": "10", "fee_percent": "33.3"}, 1, "13.33"),
        ({"reward": "2"}, 50, "2"),
    ],
)
def test_prices_match_hand_calculations(settings, places, price):
    assert recruiter_for(RecruitSettings(**settings)).estimate_price(places) == Decimal(price)


def test_an_unpaid_launch_asks_nothing_and_a_second_adds_nothing(local, cli):
    local.edit(recruit={"reward": None, "public_url": None})
    assert cli("launch", "s", "-f", local.file).split()[-1] == "http://127.0.0.1:8000/s/s"
    assert "Nothing to add" in cli("launch", "s", "-f", local.file)
    cli("launch", "s", "--workers", 5, "-f", local.file)
    assert [batch.places for batch in local.batches] == [3, 2]
    assert cli("pause", "s", "--batch", 2, "-f", local.file) == "Batch 2 is paused.\n"
    assert local.begin("ann") is None
    cli("resume", "s", "-f", local.file)
    assert local.begin("ann")
    cli("close", "s", "-f", local.file)
    assert "closed, which is final" in cli("resume", "s", "-f", local.file, fails=True)
    assert "no batch 7" in cli("pause", "s", "--batch", 7, "-f", local.file, fails=True)
    assert "workers: 0" in cli("launch", "s", "--workers", 0, "-f", local.file, fails=True)


def test_a_dry_run_or_a_no_shows_the_cost_and_creates_nothing(lab, cli):
    total = {"mturk": "2.16", "prolific": "2.40"}[lab.platform.name]
    for said in (
        cli("launch", "s", "--dry-run", "-f", lab.file),
        cli("launch", "s", "-f", lab.file, typed="n\n", fails=True),
    ):
        assert f"Total: {total} USD" in said and "18.00 USD an hour" in said
    assert lab.study is None and not lab.platform.calls[lab.platform.CREATE]
    cli("launch", "s", "-f", lab.file, typed="y\n")
    assert lab.platform.published() == [3] and lab.launch() is None


def test_a_confirmation_holds_for_its_own_quote_only(lab):
    def launch(confirmation, **options):
        with pytest.raises(EvalkitError, match="not confirmed"):
            evalkit.launch("s", file=lab.file, confirmation=confirmation, **options)

    quoted = lab.quote_launch().confirmation
    launch("")
    launch(quoted, workers=4)
    lab.edit(recruit={"reward": "0.70"})
    launch(quoted)
    quoted = lab.quote_launch().confirmation
    lab.launch()
    lab.close()
    launch(quoted)
    assert lab.platform.published() == [3]


@pytest.mark.parametrize(
    ("recruit", "settings", "message"),
    [
        ({"budget": "2.39"}, {}, "past the budget of 2.39 USD. Raise the budget to 2.40 USD"),
        ({"reward": "0.26"}, {}, "minimum of 8.00 USD an hour. Pay at least 0.27 USD"),
        ({"min_hourly": "20"}, {}, "recruit.min_hourly of 20.00 USD an hour. Pay at least 0.67 USD"),
        ({"reward": "0.605"}, {}, "recruit.reward"),
        ({"currency": "EUR"}, {}, "GBP or USD"),
        ({"public_url": None}, {}, "needs the HTTPS address"),
        ({"public_url": "http://study.example.org"}, {}, "HTTPS address alone"),
        ({}, {"contact": ""}, "whom workers can write to"),
        ({"recruiter": "mturk", "currency": "GBP"}, {}, "USD only"),
    ],
)
def test_bad_terms_are_refused_before_anything_is_frozen(prolific, recruit, settings, message):
    prolific.edit(recruit=recruit, **settings)
    with pytest.raises(EvalkitError, match=message):
        prolific.launch()
    assert prolific.study is None and not prolific.platform.studies


def test_a_budget_is_met_exactly_and_counts_earlier_batches(prolific):
    prolific.edit(recruit={"reward": "0.50", "budget": "2.00"})
    assert prolific.launch().places == 3
    with pytest.raises(EvalkitError, match=r"on top of 2\.00 USD committed"):
        prolific.launch(workers=4)


def test_too_little_in_the_account_is_refused(lab):
    lab.platform.balance = 200
    with pytest.raises(EvalkitError, match=r"account holds 2\.00 USD"):
        lab.launch()


def test_a_study_in_dollars_is_refused_by_an_account_in_pounds(prolific):
    prolific.platform.currency = "GBP"
    with pytest.raises(EvalkitError, match="in USD but the Prolific workspace is in GBP"):
        prolific.launch()
    assert not prolific.platform.studies


def test_the_public_address_must_reach_this_very_study(new_lab, local, kind):
    local.launch()
    lab = new_lab(kind)
    for url, message in (local.url, "not with this study"), ("http://127.0.0.1:1", "cannot be reached"):
        lab.edit(recruit={"public_url": url})
        with pytest.raises(EvalkitError, match=message):
            lab.launch()
    assert not lab.batches and not lab.platform.published()


def test_a_server_without_the_token_is_refused(prolific, monkeypatch):
    monkeypatch.setattr(RECRUITERS["prolific"], "can_admit", lambda: False)
    with pytest.raises(EvalkitError, match="could not verify arriving workers"):
        prolific.launch()


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.1.example.org", "http://localhost@example.org", "ftp://localhost", "https://", "a.org"],
)
def test_only_https_and_loopback_count_as_private(url):
    assert not is_private(url)


def test_pause_resume_and_close_reach_the_platform_and_can_be_repeated(lab):
    lab.launch()
    for action, recruiting in (lab.pause, False), (lab.resume, True), (lab.close, False):
        action(), action()
        assert lab.platform.recruiting() == recruiting
    assert lab.spend.committed == 0 and "closed" in lab.spend.stopped


def test_a_study_whose_settings_are_broken_can_still_be_stopped_and_paid(lab):
    lab.launch()
    lab.work("ann")
    lab.edit(task="nonsense")
    lab.close(), lab.pay()
    assert not lab.platform.recruiting() and lab.platform.paid == {"ann": [60]}


def test_prolific_gets_the_filters_and_a_refused_draft_does_not_block_the_next(prolific):
    prolific.platform.workspaces = {"w1": ["p0"], "w2": ["p1"]}
    with pytest.raises(EvalkitError, match=r"recruit\.prolific\.project"):
        prolific.launch()
    prolific.edit(recruit={"prolific": {"project": "p1", "filters": {"unknown": ["0"]}}})
    with pytest.raises(EvalkitError, match="No such id"):
        prolific.launch()
    filters = {"age": {"lower": 18, "upper": 65}, "fluent-languages": [19]}
    prolific.edit(recruit={"prolific": {"project": "p1", "filters": filters, "devices": ["desktop"]}})
    prolific.launch()
    study = prolific.platform.latest
    assert (study["reward"], study["project"], study["device_compatibility"]) == (60, "p1", ["desktop"])
    assert study["filters"] == [
        {"filter_id": "age", "selected_range": {"lower": 18, "upper": 65}},
        {"filter_id": "fluent-languages", "selected_values": ["19"]},
    ]


def test_mturk_gets_the_qualifications(mturk):
    wanted = {"countries": ["US", "NO"], "min_approval": 97, "min_hits": 500, "adults": True, "masters": True}
    mturk.edit(recruit={"mturk": wanted})
    mturk.launch()
    rules = {
        rule.pop("QualificationTypeId"): rule for rule in mturk.platform.latest["QualificationRequirements"]
    }
    assert rules == {
        "00000000000000000071": {"Comparator": "In", "LocaleValues": [{"Country": "US"}, {"Country": "NO"}]},
        "00000000000000000060": {"Comparator": "EqualTo", "IntegerValues": [1]},
        "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6": {"Comparator": "Exists"},
        "000000000000000000L0": {"Comparator": "GreaterThanOrEqualTo", "IntegerValues": [97]},
        "00000000000000000040": {"Comparator": "GreaterThanOrEqualTo", "IntegerValues": [500]},
    }


@pytest.mark.parametrize(
    ("production", "host"), [(False, "mturk-requester-sandbox"), (True, "mturk-requester")]
)
def test_mturk_is_the_sandbox_unless_production_is_set(mturk, monkeypatch, cli, production, host):
    usual = []
    monkeypatch.setattr(
        mturk_client.calls, "endpoint", lambda _, url: usual.append(url) or mturk.platform.url
    )
    mturk.edit(recruit={"mturk": {"production": True}} if production else {})
    asked = cli("launch", "s", "-f", mturk.file, typed="y\n")
    assert ("of real money?" if production else "in the sandbox?") in asked
    assert set(usual) == {f"https://{host}.us-east-1.amazonaws.com"}
    mturk.edit(recruit={"mturk": {"production": not production}})
    with pytest.raises(EvalkitError, match="votes would mix"):
        mturk.launch(workers=4)


def test_mturk_or_its_client_being_gone_is_one_message_that_points_to_prolific(mturk, monkeypatch, cli):
    monkeypatch.setenv("EVALKIT_MTURK_URL", "http://127.0.0.1:1")
    gone = [cli("launch", "s", "-y", "-f", mturk.file, fails=True)]

    def no_client(*_, **__):
        raise UnknownServiceError(service_name="mturk", known_service_names="s3")

    mturk_client._client.cache_clear()
    monkeypatch.setattr(boto3.Session, "client", no_client)
    gone.append(cli("launch", "s", "-y", "-f", mturk.file, fails=True))
    for said in gone:
        assert said.count("\n") == 1 and "30 September 2026" in said and "recruiter: prolific" in said
    mturk.edit(recruit={"recruiter": "local"})
    assert mturk.launch().state == "open"


def test_without_credentials_a_dry_run_estimates_and_a_launch_says_what_to_set(local, cli):
    local.edit(recruit={"recruiter": "prolific"})
    assert "Total: 2.58 USD" in cli("launch", "s", "--dry-run", "-f", local.file)
    assert "PROLIFIC_API_TOKEN set in the environment" in cli("launch", "s", "-f", local.file, fails=True)
    assert local.study is None


def test_payments_load_no_client_library():
    modules = "evalkit.cli, evalkit.api.payments, evalkit_hits.payments.wages, evalkit_hits.recruiters.mturk"
    check = f"import sys, {modules}; print(*{{'boto3', 'botocore', 'httpx', 'pandas'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == ""


def test_a_draft_that_costs_more_than_was_confirmed_waits_for_its_own_confirmation(prolific, cli):
    prolific.platform.tax = 13
    prolific.edit(recruit={"budget": "2.50"})
    launch, confirmed = ("launch", "s", "-f", prolific.file), prolific.quote_launch().confirmation
    assert "draft at 2.53 USD, above the 2.40 USD" in cli(*launch, "-y", fails=True)
    assert "past the budget" in cli(*launch, "-y", fails=True)
    assert "interrupted" in cli("resume", "s", "-f", prolific.file, fails=True)
    prolific.edit(recruit={"budget": "3"})
    with pytest.raises(EvalkitError, match="not confirmed"):
        evalkit.launch("s", file=prolific.file, confirmation=confirmed)
    assert not prolific.platform.published()
    said = cli(*launch, typed="y\n")
    assert "Commit 2.53 USD" in said and "leaves 0.47 USD of the 3.00 USD budget" in said
    assert prolific.platform.published() == [3] and len(prolific.platform.studies) == 1


def test_spend_is_not_in_the_currency_of_a_batch_that_was_given_up(local):
    local.launch(), local.close()
    local.edit(recruit={"currency": "GBP"})
    local.launch(), local.work("ann")
    assert local.spend.words.startswith("0.60 GBP spent")


@pytest.mark.parametrize("with_credentials", [True, False])
def test_a_price_needs_no_address_and_a_launch_does(lab, cli, monkeypatch, with_credentials):
    lab.edit(recruit={"public_url": None})
    for name in () if with_credentials else RECRUITERS[lab.platform.name].credentials:
        monkeypatch.delenv(name)
    said = cli("launch", "s", "--dry-run", "-f", lab.file)
    assert "Total: 2." in said and "Add it before you launch" in said
    said = cli("check", "-f", lab.file)
    assert "No problems found" in said and "Add it before you launch" in said
    said = cli("launch", "s", "-f", lab.file, fails=True)
    assert "needs the HTTPS address" in said and "Commit" not in said
    assert lab.study is None and not lab.platform.published()


def test_the_only_project_is_sent_and_kept_when_the_account_grows(prolific):
    prolific.platform.workspaces = {"empty": [], "w1": ["p7"]}
    prolific.launch()
    assert prolific.platform.latest["project"] == "p7"
    prolific.platform.workspaces["empty"].append("p8")
    prolific.work("ann")
    prolific.pay(bonus="0.10")
    assert prolific.platform.paid == {"ann": [60, 10]}


@pytest.mark.parametrize(
    ("workspaces", "message"),
    [
        ({"w1": ["p1", "p2"]}, '"p1"  Project p1, in the workspace Lab\n  "p2"  Project p2'),
        ({"w1": ["p1"], "w2": ["p2"]}, '"p1"  Project p1, in the workspace Lab\n  "p2"  Project p2'),
        ({"w1": []}, "has no project"),
    ],
)
def test_a_project_is_never_guessed(prolific, workspaces, message):
    prolific.platform.workspaces = workspaces
    with pytest.raises(EvalkitError, match=message):
        prolific.launch()
    assert prolific.study is None and not prolific.platform.studies


def test_a_batch_that_was_launched_with_no_project_still_syncs_and_pays(prolific, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(RECRUITERS["prolific"], "completed_settings", lambda self: self.settings)
        assert not prolific.launch().recruit.prolific.project
    prolific.platform.workspaces["w1"].append("p2")
    prolific.work("ann", rushed=True)
    prolific.sync()
    prolific.pay(bonus="0.10")
    assert prolific.platform.published() == [4] and prolific.platform.paid == {"ann": [60, 10]}
