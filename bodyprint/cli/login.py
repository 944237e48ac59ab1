"""The `login` commands that go through the service."""

import getpass
import os
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bodyprint.cli import login_setup, office
from bodyprint.cli.login_options import (
    SYSTEM,
    Account,
    AdminKey,
    PassphraseFile,
    Root,
    confirm,
    layout_at,
    pass_rate_text,
    signing_key,
)
from bodyprint.cli.options import AsJson, EnrolmentId, Force
from bodyprint.cli.output import emit, plural, show_enrolments, show_removal, tell
from bodyprint.defaults import MAX_EXEMPTION_HOURS
from bodyprint.errors import UNAVAILABLE, NotVerified, ServiceError
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.login.layout import Layout
    from bodyprint.login.protocol import AccountStatus, ServiceStatus

Consent = Annotated[
    str | None, Option(metavar="HOW", help="How the person agreed, such as 'signed form 12'. It is recorded.")
]
ConsentDays = Annotated[
    int | None, Option("--days", min=1, max=3650, metavar="N", help="How long that lasts.  [default: 365]")
]
_GESTURES_HELP = "Three or more, with commas: left-up, right-up, both-up, left-out, right-out, both-out, "
_GESTURES_HELP += "lean-left, lean-right, bow, bend-knees."
Presence = Annotated[bool | None, Option(help="Whether they agree to be named by the office's hub.")]
Learn = Annotated[bool | None, Option(help="Whether they agree that outfits which pass are kept.")]
Office = Annotated[bool, Option("--office", help="Show every host of the office.")]


def enroll(
    account: Account,
    consent: Consent = None,
    days: ConsentDays = None,
    gestures: Annotated[str | None, Option(metavar="LIST", help=_GESTURES_HELP)] = None,
    replace: Annotated[
        bool, Option("--replace", help="Erase the earlier outfits, if this one succeeds.")
    ] = False,
    force: Force = False,
    presence: Presence = None,
    learn: Learn = None,
    admin_key: AdminKey = None,
    passphrase_file: PassphraseFile = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Enrol an account's owner at the sensor, or add the outfit that they are wearing."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    key, status = (
        signing_key(admin_key, passphrase_file),
        client.call(layout, protocol.Status(), protocol.ServiceStatus),
    )
    has_consent = any(each.account == account and not each.problem for each in status.accounts)
    if consent is None and (replace or days or not has_consent or {presence, learn} != {None}):
        consent = _ask_for_consent(
            layout, account, days, (bool(presence), bool(learn)) if replace else (presence, learn)
        )
    chosen = None if gestures is None else tuple(gestures.split(","))
    request = protocol.Enroll(
        account, consent, days, chosen, replace, force, presence, learn, signing_key=key
    )
    done = client.call(layout, request, protocol.Enrolled, tell)
    text = f"Enrolled {account}, who now has {plural(done.outfits, 'outfit')}."
    emit(as_json, done, f"{text} Consent lasts until {done.consent_expires}.")
    if done.lookalikes:
        tell(f"warning: this body also passes for {', '.join(done.lookalikes)}.")


def renew(
    account: Account,
    consent: Consent = None,
    days: ConsentDays = None,
    presence: Presence = None,
    learn: Learn = None,
    admin_key: AdminKey = None,
    passphrase_file: PassphraseFile = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Record that a person has given their consent again."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    consent = _ask_for_consent(layout, account, days, (presence, learn)) if consent is None else consent
    request = protocol.Renew(
        account, consent, days, presence, learn, signing_key=signing_key(admin_key, passphrase_file)
    )
    result = client.call(layout, request, protocol.AccountStatus)
    emit(as_json, result, _account_text(result))


def gestures(
    account: Account,
    chosen: Annotated[str, Argument(metavar="LIST", help=_GESTURES_HELP)],
    admin_key: AdminKey = None,
    passphrase_file: PassphraseFile = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Choose the gestures that a person is asked for."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    result = client.call(
        layout,
        protocol.Gestures(
            account, tuple(chosen.split(",")), signing_key=signing_key(admin_key, passphrase_file)
        ),
        protocol.AccountStatus,
    )
    emit(as_json, result, f"{account} will be asked for one of: {', '.join(result.gestures)}.")


def list_(
    account: Annotated[str | None, Argument(metavar="[ACCOUNT]", help="List this one's outfits.")] = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """List the enrolled accounts, or one account's outfits."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol
    from matching.gallery.records import EnrolmentSummary

    if account is not None:
        return show_enrolments(as_json, client.call(layout, protocol.List(account), list[EnrolmentSummary]))
    for each in client.call(layout, protocol.Status(), protocol.ServiceStatus).accounts:
        emit(as_json, each, _account_text(each))


def remove(
    account: Account,
    enrolment: EnrolmentId = None,
    admin_key: AdminKey = None,
    passphrase_file: PassphraseFile = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Erase an account's body data and consent, here or in the whole office, or one of its outfits."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    client.call(
        layout,
        protocol.Remove(account, enrolment, signing_key=signing_key(admin_key, passphrase_file)),
        type(None),
    )
    show_removal(as_json, account, enrolment)
    for problem in diagnose(layout)[1]:
        tell(f"warning: {problem}")


def exempt(
    account: Account,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. It goes in the audit log.")] = "",
    hours: Annotated[
        float, Option(min=0, max=MAX_EXEMPTION_HOURS, metavar="N", help="How long; 0 ends it now.")
    ] = 8,
    admin_key: AdminKey = None,
    passphrase_file: PassphraseFile = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Let a refused owner in by password alone for a while, on every workstation of the office."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    result = client.call(
        layout,
        protocol.Exempt(account, hours, reason, signing_key=signing_key(admin_key, passphrase_file)),
        protocol.AccountStatus,
    )
    emit(as_json, result, _account_text(result))


def reset(account: Account, root: Root = SYSTEM, as_json: AsJson = False) -> None:
    """End an account's wait after repeated failures."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    client.call(layout, protocol.Reset(account), type(None))
    emit(as_json, {"reset": account}, f"{account} may try again.")


def test(
    account: Annotated[str | None, Argument(metavar="[ACCOUNT]", help="Your own, by default.")] = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Try a body check that opens nothing. Exits with 0 only on a match, and failures count."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    account = account or os.environ.get("SUDO_USER") or getpass.getuser()
    answer = client.answer_to(layout, protocol.Verify(account, "", "test"), tell)
    record = {
        "account": account,
        "passed": answer.code == "match",
        "code": answer.code,
        "reason": answer.text,
    }
    emit(as_json, record, f"{account}: {answer.text}.")
    if answer.code != "match":
        raise NotVerified


def status(whole_office: Office = False, root: Root = SYSTEM, as_json: AsJson = False) -> None:
    """Show what is enforced, the sensor, and the enrolled accounts. Exits with 3 if anything is wrong."""
    layout = layout_at(root)
    from bodyprint.login.setup import pam_stack

    if whole_office:
        return office.show_hosts(layout, as_json)
    (service, problems), policies = diagnose(layout), pam_stack.policies(layout)
    sensor, accounts = (service.sensor, service.accounts) if service else (None, [])
    lines = [f"service: {'running' if service else 'not answering'}", f"sensor: {sensor or 'none'}"]
    lines += [f"office: last contact {service.office_contact}"] if service and service.office_contact else []
    lines += [*map(str, policies), *map(_account_text, accounts), *(f"problem: {each}" for each in problems)]
    record = {"running": bool(service), "sensor": sensor, "services": policies, "accounts": accounts}
    emit(as_json, {**record, "problems": problems}, "\n".join(lines))
    if problems:
        raise typer.Exit(UNAVAILABLE)


def report(
    days: Annotated[int, Option(min=1, max=3650, metavar="N", help="How far back to look.")] = 30,
    log: Annotated[bool, Option("--log", help="List the audit log's entries instead.")] = False,
    whole_office: Office = False,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Show each enrolled account's real pass rate, and why its attempts failed."""
    layout = layout_at(root)
    from bodyprint.login import client, protocol

    if log and whole_office:
        raise InputError("each host keeps its own log: give --log or --office, not both")
    if log:
        from bodyprint.login.setup.own_audit import audit_log

        with audit_log(layout) as audit:
            entries = audit.entries(days)
        for entry in entries:
            about = ": ".join(
                filter(None, (entry.account, f"{entry.action} {entry.service}".strip(), entry.outcome))
            )
            emit(as_json, entry, f"{entry.time}  {about} (by {entry.caller})")
        return
    rates = client.call(layout, protocol.Report(days), list[protocol.PassRate])
    if whole_office:
        rates = office.pass_rates(layout, [each.account for each in rates], days)
    for rate in rates:
        emit(as_json, rate, pass_rate_text(rate))
    if not rates:
        tell("Nobody is enrolled for login.")
    for account in client.call(layout, protocol.Status(), protocol.ServiceStatus).accounts:
        if feedback := account.problem or account.warning:
            tell(f"warning: {account.account}: {feedback}")


def diagnose(layout: Layout) -> tuple[ServiceStatus | None, list[str]]:
    from bodyprint.login import client, protocol
    from bodyprint.login.setup import readiness

    try:
        service = client.call(layout, protocol.Status(), protocol.ServiceStatus)
    except ServiceError as error:
        return None, [str(error), *readiness.problems(layout, None)]
    sees_everybody = os.geteuid() in (0, layout.service_uid())
    broken = [f"{each.account}: {each.problem}" for each in service.accounts if each.problem]
    return service, [
        *service.problems,
        *broken,
        *readiness.problems(layout, service if sees_everybody else None),
    ]


def _account_text(account: AccountStatus) -> str:
    if account.consent_expires is None:
        return f"{account.account}: unreadable"
    text = f"{account.account}: {plural(account.outfits, 'outfit')}, consent until {account.consent_expires}"
    text += ", covering presence" * account.presence + f", {account.learned} learned" * account.learning
    text += f"; exempt until {account.exempt_until}" if account.exempt_until else ""
    text += f"; must wait {account.wait_s} s" if account.wait_s else ""
    return text + (f"; warning: {account.warning}" if account.warning else "")


def _ask_for_consent(
    layout: Layout, account: str, days: int | None, covers: tuple[bool | None, bool | None]
) -> str:
    """`covers` is presence and learning. None leaves one as it is."""
    from bodyprint.login import client, protocol
    from bodyprint.login.notice import consent_notice

    status, config = client.call(layout, protocol.Status(), protocol.ServiceStatus), layout.load_config()
    old = next((each for each in status.accounts if each.account == account), protocol.AccountStatus(account))
    presence, learning = (
        was if new is None else new for was, new in zip((old.presence, old.learning), covers, strict=True)
    )
    tell(
        consent_notice(
            account,
            days or config.privacy.consent_days,
            bool(status.office_contact),
            config.mqtt.host,
            presence,
            learning,
        )
    )
    confirm(f"Has {account} read this and agreed?", "say how the person agreed, with --consent")
    return "agreed in person to the notice on the screen"


app = typer.Typer(
    help="Add body shape to a Linux workstation's login.", no_args_is_help=True, rich_markup_mode=None
)
for command in (
    login_setup.install,
    enroll,
    test,
    status,
    report,
    login_setup.enforce,
    login_setup.observe,
    login_setup.unlock,
    gestures,
    renew,
    exempt,
    reset,
    list_,
    remove,
    login_setup.uninstall,
    login_setup.serve,
):
    app.command(command.__name__.removesuffix("_"))(command)
