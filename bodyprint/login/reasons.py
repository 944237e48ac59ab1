"""How an attempt can end, and what the person is told. No text says how close a body came."""

from dataclasses import dataclass

_TEXTS = {
    "match": "body shape confirmed",
    "exempt": "your administrator has waived the body check for now",
    "no-match": "the body does not match this account. Take off any coat or bag and try again, "
    "or ask your administrator to enrol this outfit",
    "nobody": "nobody stood on the spot. Step back about two metres, and face the sensor",
    "crowded": "somebody or something else is in the zone. Stand there alone",
    "flat": "that looks flat, not like a person. Stand on the spot yourself",
    "bad-view": "the sensor had no good view",
    "no-gesture": "no gesture was seen. Make the one that is asked for and hold it; "
    "your administrator can change which ones you get",
    "wrong-gesture": "that was another gesture. Make the one that is asked for; left means your own left",
    "other-body": "the gesture did not come from the body on the spot. "
    "Stand clear of others, and make it yourself",
    "interrupted": "the sensor lost sight of you. Stay on the spot until the answer",
    "throttled": "too many failures",
    "remote": "a body check works only at the workstation itself. "
    "Log in there, with no remote login of yours open",
    "not-allowed": "this service may not ask for a body check. Your administrator can list it in the config",
    "not-yours": "only the account itself, or root, may ask for its body check",
    "not-enrolled": "this account is not enrolled here. "
    "Ask your administrator to run `bodyprint login enroll`",
    "lapsed": "your consent has lapsed. Ask your administrator to run `bodyprint login renew`",
    "no-sensor": "the sensor is not working. "
    "Check its cables, or ask your administrator to run `bodyprint doctor`",
    "starting": "the body check is still starting. Try again in a moment",
    "busy": "the sensor is checking somebody else. Try again in a moment",
    "damaged": "the login service's stored data is damaged, or its disk is full. "
    "Ask your administrator to run `bodyprint login status`",
    "stale": "this workstation has been cut off from the office for too long. Ask your administrator",
    "wrong-password": "the password was wrong",
    "cancelled": "the check was cancelled",
}
UNAVAILABLE = ("no-sensor", "starting", "busy", "damaged", "stale", "no-office")


@dataclass(frozen=True)
class Outcome:
    code: str
    detail: str = ""

    @property
    def text(self) -> str:
        return f"{_TEXTS[self.code]}: {self.detail}" if self.detail else _TEXTS[self.code]


class Refused(Exception):
    def __init__(self, code: str, detail: str = "") -> None:
        self.outcome = Outcome(code, detail)
        super().__init__(self.outcome.text)
