"""What a person is told before they consent. It says where their data goes on this installation."""

import textwrap


def consent_notice(
    account: str, days: int, in_office: bool, broker: str, presence: bool, learning: bool
) -> str:
    where = (
        "in the office's database, and on each of its workstations and hubs"
        if in_office
        else "on this machine"
    )
    sentences = [
        f"BodyPrint will store depth images of {account}'s body, and its shape, encrypted {where}.",
        "Administrators can export them. They are used to check logins, "
        "so that nobody passes as that person and "
        "they pass as nobody else.",
        "Whether each check passed is logged" + ", and counted for the whole office" * in_office + ".",
        "After a login, programs on that workstation may be told when they arrive and leave"
        + f", and so is the MQTT broker {broker}" * bool(broker)
        + ".",
        "The office's other sensors will also recognise them as they pass, and tell its programs." * presence,
        "After a login, that workstation may keep the shape of the day's outfit, but no image." * learning,
        f"Consent lasts {days} days and can be withdrawn at any time: the data is then erased"
        + ", though not from the database's own backups" * in_office
        + ".",
    ]
    return textwrap.fill(" ".join(filter(None, sentences)), 100)
